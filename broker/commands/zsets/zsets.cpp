#include "broker/commands/families.hpp"
#include "broker/commands/sampling.hpp"
#include "broker/commands/scanning.hpp"
#include "broker/commands/typed_handler.hpp"
#include "store/types/zset_key.hpp"

#include <absl/container/inlined_vector.h>

#include <cmath>

namespace troupe {

namespace zsets_family {
namespace {

struct add_options {
  /// Consumes the options at the front of ZADD's arguments.
  void parse_flags(option_reader& options) {
    // Fast path: most scores start with a character up to '9', and no option does.
    while (!options.is_done() && !options.rest()[0].empty() && options.rest()[0][0] > '9') {
      if (options.take_option("NX"))
        only_new = true;
      else if (options.take_option("XX"))
        only_existing = true;
      else if (options.take_option("GT"))
        only_higher = true;
      else if (options.take_option("LT"))
        only_lower = true;
      else if (options.take_option("CH"))
        counts_changes = true;
      else if (options.take_option("INCR"))
        increments = true;
      else
        break;
    }
  }

  std::expected<void, error> check_arguments(arguments pairs) const {
    if (pairs.empty() || pairs.size() % 2 != 0)
      return make_syntax_error();
    if (only_new && only_existing)
      return error{"XX and NX options at the same time are not compatible"};
    if (int{only_new} + int{only_higher} + int{only_lower} > 1)
      return error{"GT, LT, and/or NX options at the same time are not compatible"};
    if (increments && pairs.size() > 2)
      return error{"INCR option supports a single increment-element pair"};
    return {};
  }

  bool is_conditional() const { return only_new || only_existing || only_higher || only_lower; }

  bool allows(std::optional<double> old, double score) const {
    if (!old)
      return !only_existing;
    return !only_new && !(only_higher && score <= *old) && !(only_lower && score >= *old);
  }

  bool only_new = false;
  bool only_existing = false;
  bool only_higher = false;
  bool only_lower = false;
  bool counts_changes = false;
  bool increments = false;
};

std::expected<void, error> increment_score_if_allowed(command_context& context, zset_key& target,
                                                      double delta, std::string_view member,
                                                      const add_options& flags) {
  const auto old = target.get_score(member);
  const double score = old ? *old + delta : delta;
  if (!flags.allows(old, score)) {
    context.reply.write_null();
    return {};
  }
  if (std::isnan(score))
    return error{"resulting score is not a number (NaN)"};
  context.reply.write_double(score);
  if (target.set_score({member, score}) != zset_key::change::none)
    target.notify(event_class::zset, "zincr");
  return {};
}

std::expected<void, error> increment_score(command_context& context, zset_key& target, double delta,
                                           std::string_view member) {
  return increment_score_if_allowed(context, target, delta, member, {});
}

std::expected<void, error> add_members(command_context& context, std::string_view name,
                                       arguments rest) {
  add_options flags;
  option_reader options{rest};
  flags.parse_flags(options);
  const arguments pairs = options.rest();
  TRY(flags.check_arguments(pairs));
  absl::InlinedVector<double, 64> scores;
  for (std::size_t index = 0; index < pairs.size(); index += 2)
    scores.push_back(TRY(parse_double(pairs[index])));
  auto target = TRY(context.open<zset_key>(name));
  if (flags.increments)
    return increment_score_if_allowed(context, target, scores[0], pairs[1], flags);

  std::size_t reply_count = 0;
  bool changed = false;
  for (std::size_t index = 0; index < scores.size(); ++index) {
    const scored_member member{pairs[2 * index + 1], scores[index]};
    if (flags.is_conditional() && !flags.allows(target.get_score(member.name), member.score))
      continue;
    const auto change = target.set_score(member);
    changed |= change != zset_key::change::none;
    reply_count +=
        flags.counts_changes ? change != zset_key::change::none : change == zset_key::change::added;
  }
  context.reply.write_count(reply_count);
  if (changed)
    target.notify(event_class::zset, "zadd");
  return {};
}

void remove_members(command_context& context, zset_key& target, arguments members) {
  std::size_t removed = 0;
  for (const std::string_view member : members)
    removed += target.remove(member);
  context.reply.write_count(removed);
  if (removed > 0)
    target.notify_removal(event_class::zset, "zrem");
}

void get_cardinality(command_context& context, zset_key& source) {
  context.reply.write_count(source.size());
}

void get_score(command_context& context, zset_key& source, std::string_view member) {
  if (const auto score = source.get_score(member))
    context.reply.write_double(*score);
  else
    context.reply.write_null();
}

void get_scores(command_context& context, zset_key& source, arguments members) {
  context.reply.begin_array(members.size());
  for (const std::string_view member : members)
    get_score(context, source, member);
}

template <bool Reverse>
std::expected<void, error> get_rank(command_context& context, zset_key& source,
                                    std::string_view member, arguments rest) {
  if (rest.size() > 1)
    return make_argument_count_error(context.spec);
  const bool with_score = !rest.empty();
  if (with_score && !equals_ignore_case(rest[0], "WITHSCORE"))
    return make_syntax_error();
  const auto rank = source.get_rank(member);
  if (!rank) {
    with_score ? context.reply.write_null_array() : context.reply.write_null();
    return {};
  }
  if (with_score)
    context.reply.begin_array(2);
  context.reply.write_count(Reverse ? source.size() - 1 - *rank : *rank);
  if (with_score)
    get_score(context, source, member);
  return {};
}

std::expected<void, error> get_random_members(command_context& context, zset_key& source,
                                              arguments rest) {
  if (rest.empty()) {
    if (source.exists())
      context.reply.write_bulk(source.at(context.random().next_below(source.size())).name);
    else
      context.reply.write_null();
    return {};
  }
  const sample_request request = TRY(parse_sample_request(rest, "WITHSCORES"));
  rank_sampler ranks{context.random(), source.size(), request.repeats};
  return reply_with_sample(context.reply, request, source.size(), [&] {
    const scored_member member = source.at(ranks.next());
    context.reply.write_bulk(member.name);
    if (request.with_values)
      context.reply.write_double(member.score);
    return member.name.size();
  });
}

std::expected<void, error> scan_members(command_context& context, zset_key& source,
                                        std::string_view cursor, arguments rest) {
  const std::uint64_t start_cursor = TRY(parse_cursor(cursor));
  const scan_options options = TRY(parse_scan_options(rest, zset_key::kind));
  absl::InlinedVector<scored_member, 32> found;
  const std::uint64_t next_cursor =
      source.scan(start_cursor, options.count, [&](scored_member member) {
        if (options.matches_pattern(member.name))
          found.push_back(member);
      });
  begin_scan_reply(context.reply, next_cursor, 2 * found.size());
  for (const scored_member& member : found) {
    context.reply.write_bulk(member.name);
    context.reply.write_bulk(number_text{member.score});
  }
  return {};
}

constexpr auto reads = flag::read | flag::fast;
constexpr auto writes = flag::write | flag::grows | flag::fast;
constexpr key_positions key_score_member{
    .first = 1, .last = 1, .step = 1, .member_index = 3, .member_step = 2};

constexpr command_spec commands[] = {
    {"ZADD", "key [NX|XX] [GT|LT] [CH] [INCR] score member [score member ...]", writes,
     key_score_member, "Adds members to a sorted set, or updates their scores.", run<add_members>,
     key_use::updates},
    {"ZINCRBY", "key increment member", writes, key_score_member,
     "Adds a number to a member's score.", run<increment_score>},
    {"ZREM", "key member [member ...]", flag::write | flag::fast, key_and_members,
     "Removes members from a sorted set.", run<remove_members>, key_use::deletes},
    {"ZCARD", "key", reads, one_key, "Counts the members of a sorted set.", run<get_cardinality>,
     key_use::measures},
    {"ZSCORE", "key member", reads, key_and_member, "Reads a member's score.", run<get_score>},
    {"ZMSCORE", "key member [member ...]", reads, key_and_members,
     "Reads the scores of several members.", run<get_scores>},
    {"ZRANK", "key member [WITHSCORE]", reads, key_and_member,
     "Returns a member's rank in ascending score order.", run<get_rank<false>>},
    {"ZREVRANK", "key member [WITHSCORE]", reads, key_and_member,
     "Returns a member's rank in descending score order.", run<get_rank<true>>},
    {"ZRANDMEMBER", "key [count [WITHSCORES]]", flag::read, one_key,
     "Returns random members; a negative count allows duplicates.", run<get_random_members>},
    {"ZSCAN", "key cursor [MATCH pattern] [COUNT count]", flag::read, one_key,
     "Iterates over a sorted set with a cursor.", run<scan_members>},
};

} // namespace
} // namespace zsets_family

command_list get_zset_commands() {
  return zsets_family::commands;
}

} // namespace troupe
