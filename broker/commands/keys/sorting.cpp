#include "broker/access/key_access.hpp"
#include "broker/commands/cluster_checks.hpp"
#include "broker/commands/families.hpp"
#include "broker/commands/keys/sort_order.hpp"
#include "broker/commands/large_values.hpp"
#include "broker/commands/typed_handler.hpp"
#include "store/types/list_key.hpp"
#include "store/types/set_key.hpp"
#include "store/types/zset_key.hpp"

namespace troupe {

namespace sorting_family {
namespace {

/// STORE's overhead per value: its entry in the list and in the temporary copy.
constexpr std::size_t bytes_per_stored_value = 24;

struct sort_request {
  sort_order order;
  /// True if the BY pattern has no `*`, which keeps the items in storage order.
  bool unsorted = false;
  std::size_t offset = 0;
  std::size_t limit = SIZE_MAX;
  std::vector<sort_pattern> get_patterns;
  std::optional<std::string_view> destination;
};

std::expected<sort_pattern, error> parse_pattern(const command_context& context,
                                                 std::string_view option, std::string_view text) {
  sort_pattern pattern{text};
  // As in Redis, GET is denied even if its pattern has no `*`.
  if ((pattern.reads_keys() || option == "GET") && !has_read_permission_on_all_keys(context))
    return make_error("{} option of SORT denied due to insufficient ACL permissions.", option);
  return pattern;
}

std::expected<sort_request, error> parse_request(const command_context& context, arguments rest) {
  sort_request request;
  for (option_reader options{rest}; !options.is_done();) {
    if (options.take_option("ASC")) {
      request.order.descending = false;
    } else if (options.take_option("DESC")) {
      request.order.descending = true;
    } else if (options.take_option("ALPHA")) {
      request.order.as_text = true;
    } else if (options.take_option("LIMIT", 2)) {
      request.offset = std::max<std::int64_t>(TRY(parse_integer(options.take_argument())), 0);
      request.limit =
          TRY(parse_integer(options.take_argument())); // A negative count means no limit.
    } else if (options.take_option("BY", 1)) {
      request.order.by = TRY(parse_pattern(context, "BY", options.take_argument()));
      request.unsorted |= !request.order.by->reads_keys();
    } else if (options.take_option("GET", 1)) {
      request.get_patterns.push_back(TRY(parse_pattern(context, "GET", options.take_argument())));
    } else if (context.spec.is(flag::write) && options.take_option("STORE", 1)) {
      request.destination = options.take_argument();
    } else {
      return make_syntax_error();
    }
  }
  if (request.get_patterns.empty())
    request.get_patterns.emplace_back("#");
  return request;
}

void visit_destination(arguments args, key_visitor visit) {
  std::optional<std::string_view> destination;
  for (option_reader options{args.subspan(2)}; !options.is_done();) {
    const bool is_store_option = options.take_option("STORE", 1);
    if (!is_store_option && !options.take_option("BY", 1))
      options.take_option("GET", 1);
    if (const std::string_view arg = options.take_argument(); is_store_option)
      destination = arg;
  }
  if (destination)
    visit(*destination);
}

/// Returns the items of a list or sorted set in `range`, in storage order or reversed.
std::vector<std::string_view> get_items(const key& source, rank_range range, bool reverse) {
  std::vector<std::string_view> items;
  items.reserve(range.count);
  if (range.count == 0)
    return items;
  if (source.holds(value_type::list)) {
    list_key{source}.walk(reverse ? side::back : side::front, range.first,
                          [&](std::string_view item) {
                            items.push_back(item);
                            return items.size() < range.count;
                          });
    return items;
  }
  const zset_key members{source};
  if (reverse)
    range.first = members.size() - range.first - range.count;
  members.walk(range, reverse, [&](scored_member member) { items.push_back(member.name); });
  return items;
}

std::expected<std::size_t, error> get_collection_size(const key& source) {
  if (!source.exists() || source.holds(value_type::list))
    return list_key{source}.size();
  if (source.holds(value_type::set))
    return set_key{source}.size();
  if (source.holds(value_type::zset))
    return zset_key{source}.size();
  return make_wrong_type_error();
}

std::expected<void, error> reply_results(command_context& context, sort_request& request,
                                         std::span<std::string_view> items) {
  context.reply.begin_array(items.size() * request.get_patterns.size());
  for (const std::string_view item : items) {
    for (sort_pattern& pattern : request.get_patterns) {
      TRY(check_large_reply(context));
      if (const auto value = TRY(pattern.look_up_value(context, item)))
        context.reply.write_bulk(*value);
      else
        context.reply.write_null();
    }
  }
  return {};
}

std::expected<void, error> store_results(command_context& context, sort_request& request,
                                         std::span<std::string_view> items) {
  const std::size_t count = items.size() * request.get_patterns.size();
  TRY(check_large_growth(context, count * bytes_per_stored_value));
  std::vector<std::string_view> values;
  values.reserve(count);
  std::size_t bytes = 0;
  for (const std::string_view item : items)
    for (sort_pattern& pattern : request.get_patterns)
      bytes += values.emplace_back(TRY(pattern.look_up_value(context, item)).value_or("")).size();
  TRY(check_large_growth(context, bytes + count * bytes_per_stored_value));
  TRY(context.keyspace.limits().check_write(bytes + count, write_kind::grows));

  // The values may point into the destination key, so copy them before it is erased.
  const auto copy = std::make_unique_for_overwrite<char[]>(bytes);
  char* end = copy.get();
  for (std::string_view& value : values) {
    const char* start = end;
    end = put(end, value);
    value = {start, end};
  }
  context.reply.write_count(count);
  list_key target{context.open(*request.destination)};
  const bool existed = target.erase();
  if (count > 0)
    target.push(side::back, values);
  target.notify_stored(event_class::list, "sortstore", existed);
  return {};
}

std::expected<void, error> sort_collection(command_context& context, std::string_view name,
                                           arguments rest) {
  sort_request request = TRY(parse_request(context, rest));
  const key source = context.open(name);
  const std::size_t size = TRY(get_collection_size(source));
  const std::size_t first = std::min(request.offset, size);
  const std::size_t count = std::min(request.limit, size - first);

  field_views members;
  std::vector<std::string_view> items;
  if (source.holds(value_type::set)) {
    // Sets are unordered, but a result that is stored or returned to a script must be
    // deterministic.
    if (request.unsorted && (request.destination || !context.is_direct())) {
      request.order = {.as_text = true, .descending = request.order.descending};
      request.unsorted = false;
    }
    members = set_key{source}.get_all_fields();
    const std::span<const field> all{members.items};
    for (const field& member : request.unsorted ? all.subspan(first, count) : all)
      items.push_back(member.name);
  } else if (request.unsorted) {
    items = get_items(source, {first, count}, request.order.descending);
  } else {
    items = get_items(source, {0, size}, false);
  }
  if (!request.unsorted)
    TRY(sort_items(context, request.order, items, first, count));
  return request.destination ? store_results(context, request, items)
                             : reply_results(context, request, items);
}

constexpr command_spec commands[] = {
    command_spec{
        "SORT",
        "key [BY pattern] [LIMIT offset count] [GET pattern [GET pattern ...]] [ASC|DESC] [ALPHA] "
        "[STORE destination]",
        flag::write | flag::grows,
        key_positions{.first = 1, .last = 1, .step = 1, .visit_option_keys = visit_destination},
        "Sorts a list, set or sorted set, and returns or stores its items or the keys they "
        "reference.",
        run<sort_collection>, key_uses(key_use::reads, key_use::overwrites)}
        .with_categories(category::set | category::sorted_set | category::list |
                             category::dangerous,
                         category::keyspace)
        .with_cluster_check(check_sort_in_cluster),
    command_spec{
        "SORT_RO",
        "key [BY pattern] [LIMIT offset count] [GET pattern [GET pattern ...]] [ASC|DESC] [ALPHA]",
        flag::read, one_key, "The read-only variant of SORT.", run<sort_collection>}
        .with_categories(category::set | category::sorted_set | category::list |
                             category::dangerous,
                         category::keyspace)
        .with_cluster_check(check_sort_in_cluster),
};

} // namespace
} // namespace sorting_family

command_list get_sorting_commands() {
  return sorting_family::commands;
}

} // namespace troupe
