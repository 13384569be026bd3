#include "broker/commands/families.hpp"
#include "broker/commands/lists/list_replies.hpp"
#include "broker/commands/typed_handler.hpp"

#include <boost/container/small_vector.hpp>

namespace troupe {

namespace list_pops_family {
namespace {

constexpr readiness has_items = ready_if_type_matches<value_type::list>;

std::expected<side, error> parse_side(std::string_view text) {
  if (equals_ignore_case(text, "LEFT"))
    return side::front;
  if (equals_ignore_case(text, "RIGHT"))
    return side::back;
  return make_syntax_error();
}

void remove_items(list_key& list, side end, std::size_t count) {
  list.pop(end, count);
  if (count > 0)
    list.notify_removal(event_class::list, end == side::front ? "lpop" : "rpop");
}

void pop_item(command_context& context, list_key& list, side end) {
  context.reply.write_bulk(list.peek(end));
  remove_items(list, end, 1);
}

void pop_items(command_context& context, list_key& list, side end, std::size_t limit) {
  const std::size_t count = std::min(limit, list.size());
  reply_with_items(context.reply, list, end, 0, count);
  remove_items(list, end, count);
}

template <side End>
std::expected<void, error> pop_from_end(command_context& context, list_key& list, arguments rest) {
  if (rest.empty()) [[likely]] {
    if (list.exists())
      pop_item(context, list, End);
    else
      context.reply.write_null();
    return {};
  }
  if (rest.size() > 1)
    return make_argument_count_error(context.spec);
  const std::size_t count = TRY(parse_count(rest[0]));
  if (list.exists())
    pop_items(context, list, End, count);
  else
    context.reply.write_null_array();
  return {};
}

/// Replies with the name of the first non-empty list and calls `pop` on it. Returns false, without
/// replying, if all lists are empty.
template <class Pop>
std::expected<bool, error> pop_from_first_list(command_context& context, arguments names, Pop pop) {
  for (const std::string_view name : names) {
    auto list = TRY(context.open<list_key>(name));
    if (list.exists()) {
      context.reply.begin_array(2);
      context.reply.write_bulk(name);
      pop(list);
      return true;
    }
  }
  return false;
}

std::expected<bool, error> pop_items_from_first_list(command_context& context,
                                                     const multi_pop& request) {
  return pop_from_first_list(context, request.keys, [&](list_key& list) {
    pop_items(context, list, request.from_first_end ? side::front : side::back, request.count);
  });
}

template <side End>
std::expected<void, error> pop_or_block(command_context& context, arguments rest) {
  const auto deadline = TRY(parse_timeout(context, rest.back()));
  const arguments names = rest.first(rest.size() - 1);
  const bool served = TRY(
      pop_from_first_list(context, names, [&](list_key& list) { pop_item(context, list, End); }));
  if (!served && !context.block(names, deadline, has_items))
    context.reply.write_null_array();
  return {};
}

std::expected<void, error> pop_multi_key(command_context& context, arguments rest) {
  const multi_pop request = TRY(parse_multi_pop(rest, "LEFT", "RIGHT"));
  if (!TRY(pop_items_from_first_list(context, request)))
    context.reply.write_null_array();
  return {};
}

std::expected<void, error> pop_multi_key_or_block(command_context& context,
                                                  std::string_view timeout, arguments rest) {
  const multi_pop request = TRY(parse_multi_pop(rest, "LEFT", "RIGHT"));
  const auto deadline = TRY(parse_timeout(context, timeout));
  if (!TRY(pop_items_from_first_list(context, request)) &&
      !context.block(request.keys, deadline, has_items))
    context.reply.write_null_array();
  return {};
}

/// Moves an item from the request's first key to its second. May block if `timeout` is not empty.
std::expected<void, error> move_item(command_context& context, side from, side to,
                                     arguments timeout) {
  const auto deadline = timeout.empty() ? std::nullopt : TRY(parse_timeout(context, timeout[0]));
  auto source = TRY(context.open<list_key>(context.args[1]));
  if (!source.exists()) {
    if (timeout.empty() || !context.block(context.args.subspan(1, 1), deadline, has_items))
      context.reply.write_null();
    return {};
  }
  auto target = TRY(context.open<list_key>(context.args[2]));
  const std::string_view stored = source.peek(from);
  const boost::container::small_vector<char, 512> copy(stored.begin(), stored.end());
  const std::string_view item{copy.data(), copy.size()};
  context.reply.write_bulk(item);
  // Push before popping, so that rotating a single-item list keeps the key and its expiry time.
  target.push(to, {&item, 1});
  notify_push(target, to);
  remove_items(source, from, 1);
  return {};
}

std::expected<void, error> move_between_ends(command_context& context, std::string_view /*source*/,
                                             std::string_view /*target*/, std::string_view from,
                                             std::string_view to, arguments timeout) {
  const side source_end = TRY(parse_side(from));
  const side target_end = TRY(parse_side(to));
  return move_item(context, source_end, target_end, timeout);
}

std::expected<void, error> move_tail_to_head(command_context& context, std::string_view /*source*/,
                                             std::string_view /*target*/, arguments timeout) {
  return move_item(context, side::back, side::front, timeout);
}

/// Not `flag::grows`: a move adds no data, and workers need it to drain a server at `maxmemory`.
constexpr auto moves = flag::write;
constexpr auto blocks = flag::write | flag::blocking;
constexpr key_positions keys_then_timeout{1, -2, 1};

constexpr command_spec commands[] = {
    {"LPOP", "key [count]", flag::write | flag::fast, one_key,
     "Pops items from the head of a list.", run<pop_from_end<side::front>>, key_use::takes},
    {"RPOP", "key [count]", flag::write | flag::fast, one_key,
     "Pops items from the tail of a list.", run<pop_from_end<side::back>>, key_use::takes},
    {"BLPOP", "key [key ...] timeout", blocks, keys_then_timeout,
     "Pops the head of the first non-empty list, or blocks until there is one.",
     run<pop_or_block<side::front>>, key_use::takes},
    {"BRPOP", "key [key ...] timeout", blocks, keys_then_timeout,
     "Pops the tail of the first non-empty list, or blocks until there is one.",
     run<pop_or_block<side::back>>, key_use::takes},
    {"LMPOP", "numkeys key [key ...] <LEFT|RIGHT> [COUNT count]", flag::write,
     key_positions{.count_index = 1}, "Pops items from the first non-empty list.",
     run<pop_multi_key>, key_use::takes},
    {"BLMPOP", "timeout numkeys key [key ...] <LEFT|RIGHT> [COUNT count]", blocks,
     key_positions{.count_index = 2},
     "Pops items from the first non-empty list, or blocks until there is one.",
     run<pop_multi_key_or_block>, key_use::takes},
    {"LMOVE", "source destination <LEFT|RIGHT> <LEFT|RIGHT>", moves, two_keys,
     "Moves an item from an end of one list to an end of another.", run<move_between_ends>,
     key_uses(key_use::takes, key_use::inserts)},
    {"BLMOVE", "source destination <LEFT|RIGHT> <LEFT|RIGHT> timeout", moves | blocks, two_keys,
     "Moves an item from one list to another, or blocks until there is one.",
     run<move_between_ends>, key_uses(key_use::takes, key_use::inserts)},
    {"RPOPLPUSH", "source destination", moves, two_keys,
     "The legacy form of LMOVE with RIGHT LEFT.", run<move_tail_to_head>,
     key_uses(key_use::takes, key_use::inserts)},
    {"BRPOPLPUSH", "source destination timeout", moves | blocks, two_keys,
     "The legacy form of BLMOVE with RIGHT LEFT.", run<move_tail_to_head>,
     key_uses(key_use::takes, key_use::inserts)},
};

} // namespace
} // namespace list_pops_family

command_list get_list_pop_commands() {
  return list_pops_family::commands;
}

} // namespace troupe
