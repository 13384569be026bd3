#include "broker/commands/families.hpp"
#include "broker/commands/typed_handler.hpp"
#include "broker/commands/zsets/zset_replies.hpp"

#include <cmath>

namespace troupe {

namespace zset_pops_family {
namespace {

/// Which members to pop. A member is due once the clock reaches its score in Unix milliseconds. Due
/// members are popped in ascending score order.
enum class pop_mode : std::uint8_t { lowest, highest, due };

/// Rounds `score` up to a millisecond. Shared by `find_poppable_ranks` and the wake-up timer so
/// that they agree.
unix_ms get_due_time(double score) {
  constexpr double max_due_ms = 0x1p62;
  const double ms = std::ceil(std::clamp(score, 0.0, max_due_ms));
  return unix_ms{std::chrono::milliseconds{static_cast<std::int64_t>(ms)}};
}

store_time get_first_due_time(const key& awaited) {
  return awaited.holds(zset_key::kind)
             ? awaited.context().clock.to_store(get_due_time(zset_key{awaited}.at(0).score))
             : store_time::max();
}

/// Returns the ranks of up to `count` members that can be popped now.
rank_range find_poppable_ranks(const command_context& context, const zset_key& source,
                               pop_mode mode, std::size_t count) {
  const std::size_t size = source.size();
  count = std::min(count, size);
  const auto is_due = [&](double score) { return context.is_due(get_due_time(score)); };
  if (mode == pop_mode::due && count > 0 && !is_due(source.at(count - 1).score))
    count = count == 1 ? 0 : source.count_scores(is_due);
  return {mode == pop_mode::highest ? size - count : 0, count};
}

template <class Write>
void pop_ranks(zset_key& source, rank_range ranks, pop_mode mode, Write&& write) {
  source.walk(ranks, mode == pop_mode::highest, write);
  source.remove_ranks(ranks);
  if (ranks.count > 0)
    source.notify_removal(event_class::zset, mode == pop_mode::highest ? "zpopmax" : "zpopmin");
}

template <pop_mode Mode>
std::expected<void, error> pop_members(command_context& context, std::string_view name,
                                       arguments rest) {
  std::size_t count = 1;
  if (option_reader options{rest}; !options.is_done()) {
    if ((Mode == pop_mode::due && !options.take_option("COUNT", 1)) || options.rest().size() > 1)
      return make_syntax_error();
    count = TRY(parse_count(options.take_argument()));
  }
  auto source = TRY(context.open<zset_key>(name));
  const rank_range ranks = find_poppable_ranks(context, source, Mode, count);
  if (rest.empty()) {
    context.reply.begin_array(2 * ranks.count);
    pop_ranks(source, ranks, Mode,
              [&](scored_member member) { reply_name_and_score(context.reply, member); });
  } else {
    pop_ranks(source, ranks, Mode, begin_members(context.reply, ranks.count, true));
  }
  return {};
}

/// A pop from the first of `keys` that has a poppable member.
struct pop_request {
  arguments keys;
  pop_mode mode;
  /// If set, the reply has an array of member-score pairs; otherwise one flat pair follows the key.
  std::optional<std::size_t> count;
};

/// Returns false, without replying, if no key has a poppable member.
std::expected<bool, error> pop_from_first_key(command_context& context,
                                              const pop_request& request) {
  for (const std::string_view name : request.keys) {
    auto source = TRY(context.open<zset_key>(name));
    const rank_range ranks =
        find_poppable_ranks(context, source, request.mode, request.count.value_or(1));
    if (ranks.count == 0)
      continue;
    context.reply.begin_array(request.count ? 2 : 3);
    context.reply.write_bulk(name);
    if (request.count)
      context.reply.begin_array(ranks.count);
    pop_ranks(source, ranks, request.mode, [&](scored_member member) {
      if (request.count)
        context.reply.begin_array(2);
      reply_name_and_score(context.reply, member);
    });
    return true;
  }
  return false;
}

std::expected<void, error> pop_or_block(command_context& context, const pop_request& request,
                                        std::string_view timeout) {
  const auto deadline = TRY(parse_timeout(context, timeout));
  const readiness ready =
      request.mode == pop_mode::due ? get_first_due_time : ready_if_type_matches<zset_key::kind>;
  if (!TRY(pop_from_first_key(context, request)) && !context.block(request.keys, deadline, ready))
    context.reply.write_null_array();
  return {};
}

template <pop_mode Mode>
std::expected<void, error> pop_member_or_block(command_context& context, arguments rest) {
  return pop_or_block(context, {rest.first(rest.size() - 1), Mode}, rest.back());
}

std::expected<pop_request, error> parse_pop_request(arguments rest) {
  const multi_pop parsed = TRY(parse_multi_pop(rest, "MIN", "MAX"));
  return pop_request{parsed.keys, parsed.from_first_end ? pop_mode::lowest : pop_mode::highest,
                     parsed.count};
}

std::expected<void, error> pop_multi_key(command_context& context, arguments rest) {
  const pop_request request = TRY(parse_pop_request(rest));
  if (!TRY(pop_from_first_key(context, request)))
    context.reply.write_null_array();
  return {};
}

std::expected<void, error> pop_multi_key_or_block(command_context& context,
                                                  std::string_view timeout, arguments rest) {
  return pop_or_block(context, TRY(parse_pop_request(rest)), timeout);
}

constexpr auto pops = flag::write | flag::fast;
constexpr key_positions keys_then_timeout{1, -2, 1};

constexpr command_spec commands[] = {
    {"ZPOPMIN", "key [count]", pops, one_key, "Pops the members with the lowest scores.",
     run<pop_members<pop_mode::lowest>>, key_use::takes},
    {"ZPOPMAX", "key [count]", pops, one_key, "Pops the members with the highest scores.",
     run<pop_members<pop_mode::highest>>, key_use::takes},
    {"ZPOPDUE", "key [COUNT count]", pops, one_key,
     "Pops the members whose scores, as Unix milliseconds, are due; the earliest first.",
     run<pop_members<pop_mode::due>>, key_use::takes},
    {"ZMPOP",
     "numkeys key [key ...] <MIN|MAX> [COUNT count]",
     flag::write,
     {.count_index = 1},
     "Pops members from one end of the first non-empty sorted set.",
     run<pop_multi_key>,
     key_use::takes},
    {"BZPOPMIN", "key [key ...] timeout", pops | flag::blocking, keys_then_timeout,
     "Pops the lowest member of the first non-empty sorted set, or blocks until there is one.",
     run<pop_member_or_block<pop_mode::lowest>>, key_use::takes},
    {"BZPOPMAX", "key [key ...] timeout", pops | flag::blocking, keys_then_timeout,
     "Pops the highest member of the first non-empty sorted set, or blocks until there is one.",
     run<pop_member_or_block<pop_mode::highest>>, key_use::takes},
    {"BZPOPDUE", "key [key ...] timeout", pops | flag::blocking, keys_then_timeout,
     "Blocks until a member's score, as Unix milliseconds, is due, and pops the member.",
     run<pop_member_or_block<pop_mode::due>>, key_use::takes},
    {"BZMPOP",
     "timeout numkeys key [key ...] <MIN|MAX> [COUNT count]",
     flag::write | flag::blocking,
     {.count_index = 2},
     "The blocking variant of ZMPOP.",
     run<pop_multi_key_or_block>,
     key_use::takes},
};

} // namespace
} // namespace zset_pops_family

command_list get_zset_pop_commands() {
  return zset_pops_family::commands;
}

} // namespace troupe
