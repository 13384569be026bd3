#include "actors/actor_keyspace.hpp"
#include "broker/commands/families.hpp"
#include "broker/commands/lists/list_replies.hpp"
#include "broker/commands/typed_handler.hpp"

#include <boost/container/small_vector.hpp>

namespace troupe {

namespace lists_family {
namespace {

/// A count whose sign selects the end to search from.
struct directed_count {
  side from;
  std::size_t count;
};

std::expected<directed_count, error> parse_directed_count(std::string_view text) {
  const std::int64_t value = TRY(parse_integer(text));
  if (value == INT64_MIN)
    return make_error("value is out of range, value must between {} and {}", -INT64_MAX, INT64_MAX);
  return directed_count{value < 0 ? side::back : side::front,
                        static_cast<std::size_t>(std::abs(value))};
}

/// Maps a `limit` of 0, which means unlimited, to `SIZE_MAX`.
constexpr std::size_t normalize_limit(std::size_t limit) {
  return limit == 0 ? SIZE_MAX : limit;
}

/// Converts `index`, which counts from the end if negative, to an offset. Returns `nullopt` if it
/// is out of range.
std::optional<std::size_t> resolve_index(const list_key& list, std::int64_t index) {
  const std::size_t resolved = static_cast<std::size_t>(index) + (index < 0 ? list.size() : 0);
  return resolved < list.size() ? std::optional{resolved} : std::nullopt;
}

template <side End>
void push_items(command_context& context, list_key& list, arguments items) {
  context.reply.write_count(list.size() + items.size());
  list.push(End, items);
  notify_push(list, End);
}

template <side End>
void push_if_present(command_context& context, list_key& list, arguments items) {
  if (list.exists())
    push_items<End>(context, list, items);
  else
    context.reply.write_integer(0);
}

void get_length(command_context& context, list_key& list) {
  context.reply.write_count(list.size());
}

std::expected<void, error> get_item(command_context& context, list_key& list,
                                    std::string_view index_text) {
  const auto index =
      list.exists() ? resolve_index(list, TRY(parse_integer(index_text))) : std::nullopt;
  if (index)
    context.reply.write_bulk(list.peek(side::front, *index));
  else
    context.reply.write_null();
  return {};
}

std::expected<void, error> set_item(command_context& context, list_key& list,
                                    std::string_view index_text, std::string_view item) {
  if (!list.exists())
    return make_no_such_key_error();
  const auto index = resolve_index(list, TRY(parse_integer(index_text)));
  if (!index)
    return error{"index out of range"};
  context.reply.write_ok();
  list.replace(*index, item);
  list.notify(event_class::list, "lset");
  return {};
}

void get_range(command_context& context, list_key& list, std::int64_t start, std::int64_t stop) {
  const index_range range{start, stop, list.size()};
  reply_with_items(context.reply, list, side::front, range.first, range.count);
}

void trim_list(command_context& context, list_key& list, std::int64_t start, std::int64_t stop) {
  const index_range kept{start, stop, list.size()};
  context.reply.write_ok();
  if (!list.exists())
    return;
  // As in Redis, LTRIM invalidates a WATCH even if it removes nothing.
  if (key_state* watched = context.keyspace.keys().find(list))
    context.keyspace.keys().on_change(*watched);
  list.pop(side::back, list.size() - kept.first - kept.count);
  list.pop(side::front, kept.first);
  list.notify_removal(event_class::list, "ltrim");
}

std::expected<void, error> insert_item(command_context& context, list_key& list,
                                       std::string_view where, std::string_view pivot,
                                       std::string_view item) {
  const bool after = equals_ignore_case(where, "AFTER");
  if (!after && !equals_ignore_case(where, "BEFORE"))
    return make_syntax_error();
  std::size_t index = 0;
  list.walk(side::front, 0, [&](std::string_view candidate) {
    const bool differs = candidate != pivot;
    index += differs ? 1 : 0;
    return differs;
  });
  if (index == list.size()) {
    context.reply.write_integer(list.exists() ? -1 : 0);
    return {};
  }
  context.reply.write_count(list.size() + 1);
  list.insert(after ? index + 1 : index, item);
  list.notify(event_class::list, "linsert");
  return {};
}

std::expected<void, error> remove_equal_items(command_context& context, list_key& list,
                                              std::string_view count, std::string_view item) {
  const directed_count limit = TRY(parse_directed_count(count));
  const std::size_t removed = list.remove(limit.from, normalize_limit(limit.count), item);
  context.reply.write_count(removed);
  if (removed > 0)
    list.notify_removal(event_class::list, "lrem");
  return {};
}

/// The options of LPOS.
struct position_query {
  directed_count rank{side::front, 1};
  std::optional<std::size_t> max_matches;
  std::size_t max_comparisons = SIZE_MAX;
};

std::expected<position_query, error> parse_position_query(arguments rest) {
  position_query query;
  for (option_reader options{rest}; !options.is_done();) {
    if (options.take_option("RANK", 1))
      query.rank = TRY(parse_directed_count(options.take_argument()));
    else if (options.take_option("COUNT", 1))
      query.max_matches = normalize_limit(
          TRY(parse_at_least(0, options.take_argument(), "COUNT can't be negative")));
    else if (options.take_option("MAXLEN", 1))
      query.max_comparisons = normalize_limit(
          TRY(parse_at_least(0, options.take_argument(), "MAXLEN can't be negative")));
    else
      return make_syntax_error();
    if (query.rank.count == 0)
      return error{"RANK can't be zero: use 1 to start from the first match, 2 from the second "
                   "... or use negative to start from the end of the list"};
  }
  return query;
}

std::expected<void, error> find_positions(command_context& context, list_key& list,
                                          std::string_view item, arguments rest) {
  const position_query query = TRY(parse_position_query(rest));
  const std::size_t limit = query.max_matches.value_or(1);
  boost::container::small_vector<std::size_t, 16> found;
  std::size_t scanned_count = 0;
  std::size_t match_count = 0;
  list.walk(query.rank.from, 0, [&](std::string_view candidate) {
    if (candidate == item && ++match_count >= query.rank.count)
      found.push_back(query.rank.from == side::front ? scanned_count
                                                     : list.size() - 1 - scanned_count);
    return ++scanned_count < query.max_comparisons && found.size() < limit;
  });
  if (query.max_matches)
    context.reply.begin_array(found.size());
  else if (found.empty())
    context.reply.write_null();
  for (const std::size_t index : found)
    context.reply.write_count(index);
  return {};
}

constexpr auto grows = flag::write | flag::grows;
constexpr std::string_view push_syntax = "key element [element ...]";

constexpr command_spec commands[] = {
    {"LPUSH", push_syntax, grows | flag::fast, one_key, "Adds items at the head of a list.",
     run<push_items<side::front>>, key_use::inserts},
    {"RPUSH", push_syntax, grows | flag::fast, one_key, "Adds items at the tail of a list.",
     run<push_items<side::back>>, key_use::inserts},
    {"LPUSHX", push_syntax, grows | flag::fast, one_key,
     "Adds items at the head of a list only if it exists.", run<push_if_present<side::front>>,
     key_use::inserts},
    {"RPUSHX", push_syntax, grows | flag::fast, one_key,
     "Adds items at the tail of a list only if it exists.", run<push_if_present<side::back>>,
     key_use::inserts},
    {"LLEN", "key", flag::read | flag::fast, one_key, "Counts the items of a list.",
     run<get_length>, key_use::measures},
    {"LINDEX", "key index", flag::read, one_key, "Reads the item at an index.", run<get_item>},
    {"LSET", "key index element", grows, one_key, "Replaces the item at an index.", run<set_item>,
     key_use::updates},
    {"LRANGE", "key start stop", flag::read, one_key, "Reads the items between two indexes.",
     run<get_range>},
    {"LTRIM", "key start stop", flag::write, one_key, "Keeps only the items between two indexes.",
     run<trim_list>, key_use::deletes},
    {"LINSERT", "key <BEFORE|AFTER> pivot element", grows, one_key,
     "Adds an item next to the first that equals the pivot.", run<insert_item>, key_use::inserts},
    {"LREM", "key count element", flag::write, one_key,
     "Removes equal items: from the head if count > 0, from the tail if negative, or all if 0.",
     run<remove_equal_items>, key_use::deletes},
    {"LPOS", "key element [RANK rank] [COUNT num-matches] [MAXLEN len]", flag::read, one_key,
     "Returns the indexes of matching items in a list.", run<find_positions>},
};

} // namespace
} // namespace lists_family

command_list get_list_commands() {
  return lists_family::commands;
}

} // namespace troupe
