#include "broker/commands/families.hpp"
#include "broker/commands/source_keys.hpp"
#include "broker/commands/typed_handler.hpp"
#include "broker/commands/zsets/zset_intervals.hpp"
#include "broker/commands/zsets/zset_replies.hpp"

#include <vector>

namespace troupe {

namespace zset_ranges_family {
namespace {

/// What a range's bounds are compared with.
enum class range_type : std::uint8_t { rank, score, name };

/// The options of a range query. For legacy commands, the name implies the type and direction.
struct range_query {
  std::expected<void, error> parse_options(arguments rest, bool is_legacy, bool is_stored) {
    for (option_reader options{rest}; !options.is_done();) {
      const bool accepts_type_option = !is_legacy && type == range_type::rank;
      if (options.take_option("LIMIT", 2)) {
        window.offset = TRY(parse_integer(options.take_argument()));
        window.count = TRY(parse_integer(options.take_argument()));
      } else if (!is_stored && options.take_option("WITHSCORES")) {
        with_scores = true;
      } else if (!is_legacy && !window.reverse && options.take_option("REV")) {
        window.reverse = true;
      } else if (accepts_type_option && options.take_option("BYSCORE")) {
        type = range_type::score;
      } else if (accepts_type_option && options.take_option("BYLEX")) {
        type = range_type::name;
      } else {
        return make_syntax_error();
      }
    }
    if (type == range_type::rank && window.count != -1)
      return error{
          "syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX"};
    if (type == range_type::name && with_scores)
      return error{"syntax error, WITHSCORES not supported in combination with BYLEX"};
    return {};
  }

  /// `from` is the bound at which iteration starts.
  std::expected<rank_range, error> resolve_ranks(const zset_key& set, std::string_view from,
                                                 std::string_view to) const {
    if (type == range_type::rank) {
      const std::int64_t start = TRY(parse_integer(from));
      const index_range range{start, TRY(parse_integer(to)), set.size()};
      return rank_range{window.reverse ? set.size() - range.first - range.count : range.first,
                        range.count};
    }
    if (window.reverse)
      std::swap(from, to);
    return type == range_type::score ? find_rank_range<score_bound>(set, from, to, window)
                                     : find_rank_range<lex_bound>(set, from, to, window);
  }

  range_type type = range_type::rank;
  interval_window window;
  bool with_scores = false;
};

/// `rest` holds the two bounds, followed by the options.
std::expected<void, error> reply_range(command_context& context, const zset_key& source,
                                       arguments rest, range_query query, bool is_legacy) {
  TRY(query.parse_options(rest.subspan(2), is_legacy, false));
  const rank_range ranks = TRY(query.resolve_ranks(source, rest[0], rest[1]));
  source.walk(ranks, query.window.reverse,
              begin_members(context.reply, ranks.count, query.with_scores));
  return {};
}

std::expected<void, error> get_range(command_context& context, zset_key& source, arguments rest) {
  return reply_range(context, source, rest, {}, false);
}

template <range_type Type, bool Reverse>
std::expected<void, error> get_legacy_range(command_context& context, zset_key& source,
                                            arguments rest) {
  return reply_range(context, source, rest, {Type, {.reverse = Reverse}}, true);
}

std::expected<void, error> store_range(command_context& context, key& target, zset_key& source,
                                       std::string_view from, std::string_view to, arguments rest) {
  range_query query;
  TRY(query.parse_options(rest, false, true));
  const rank_range ranks = TRY(query.resolve_ranks(source, from, to));
  notify_if_missing(context, source);
  std::vector<scored_member> members;
  members.reserve(ranks.count);
  source.walk(ranks, false, [&](scored_member member) { members.push_back(member); });
  context.reply.write_count(ranks.count);
  const bool existed = target.exists();
  zset_key{target}.assign(members);
  target.notify_stored(event_class::zset, "zrangestore", existed);
  return {};
}

template <range_type Type>
std::expected<void, error> count_range(command_context& context, zset_key& source,
                                       std::string_view min, std::string_view max) {
  context.reply.write_count(TRY(range_query{Type}.resolve_ranks(source, min, max)).count);
  return {};
}

template <range_type Type>
std::expected<void, error> remove_range(command_context& context, zset_key& target,
                                        std::string_view min, std::string_view max) {
  const rank_range ranks = TRY(range_query{Type}.resolve_ranks(target, min, max));
  context.reply.write_count(ranks.count);
  target.remove_ranks(ranks);
  constexpr std::string_view event = Type == range_type::rank    ? "zremrangebyrank"
                                     : Type == range_type::score ? "zremrangebyscore"
                                                                 : "zremrangebylex";
  if (ranks.count > 0)
    target.notify_removal(event_class::zset, event);
  return {};
}

constexpr command_spec commands[] = {
    {"ZRANGE", "key start stop [BYSCORE|BYLEX] [REV] [LIMIT offset count] [WITHSCORES]", flag::read,
     one_key, "Reads the members between two ranks, scores or names.", run<get_range>},
    {"ZRANGESTORE", "destination source min max [BYSCORE|BYLEX] [REV] [LIMIT offset count]",
     flag::write | flag::grows, two_keys, "Stores the result of ZRANGE as a sorted set.",
     run<store_range>, key_uses(key_use::overwrites, key_use::reads)},
    {"ZREVRANGE", "key start stop [WITHSCORES]", flag::read, one_key,
     "The legacy form of ZRANGE with REV.", run<get_legacy_range<range_type::rank, true>>},
    {"ZRANGEBYSCORE", "key min max [WITHSCORES] [LIMIT offset count]", flag::read, one_key,
     "The legacy form of ZRANGE with BYSCORE.", run<get_legacy_range<range_type::score, false>>},
    {"ZREVRANGEBYSCORE", "key max min [WITHSCORES] [LIMIT offset count]", flag::read, one_key,
     "The legacy form of ZRANGE with BYSCORE and REV.",
     run<get_legacy_range<range_type::score, true>>},
    {"ZRANGEBYLEX", "key min max [LIMIT offset count]", flag::read, one_key,
     "The legacy form of ZRANGE with BYLEX.", run<get_legacy_range<range_type::name, false>>},
    {"ZREVRANGEBYLEX", "key max min [LIMIT offset count]", flag::read, one_key,
     "The legacy form of ZRANGE with BYLEX and REV.",
     run<get_legacy_range<range_type::name, true>>},
    {"ZCOUNT", "key min max", flag::read | flag::fast, one_key,
     "Counts the members between two scores.", run<count_range<range_type::score>>},
    {"ZLEXCOUNT", "key min max", flag::read | flag::fast, one_key,
     "Counts the members between two names, where all scores are equal.",
     run<count_range<range_type::name>>},
    {"ZREMRANGEBYRANK", "key start stop", flag::write, one_key,
     "Deletes the members between two ranks.", run<remove_range<range_type::rank>>,
     key_use::deletes},
    {"ZREMRANGEBYSCORE", "key min max", flag::write, one_key,
     "Deletes the members between two scores.", run<remove_range<range_type::score>>,
     key_use::deletes},
    {"ZREMRANGEBYLEX", "key min max", flag::write, one_key,
     "Deletes the members between two names, where all scores are equal.",
     run<remove_range<range_type::name>>, key_use::deletes},
};

} // namespace
} // namespace zset_ranges_family

command_list get_zset_range_commands() {
  return zset_ranges_family::commands;
}

} // namespace troupe
