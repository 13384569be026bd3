#include "broker/commands/families.hpp"
#include "broker/commands/source_keys.hpp"
#include "broker/commands/typed_handler.hpp"
#include "store/types/set_key.hpp"

#include <absl/cleanup/cleanup.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>

namespace troupe {

namespace set_combine_family {
namespace {

using set_list = std::vector<set_key>;

/// The result of a set operation. It points into the operands, so it is valid until one changes.
class result_set {
public:
  std::vector<std::string_view> members;

  /// Takes ownership of the buffer of `views`. The returned fields are valid as long as `members`.
  std::vector<field> retain_fields(field_views views) {
    if (views.digits)
      digits_.push_back(std::move(views.digits));
    return std::move(views.items);
  }

private:
  std::vector<std::unique_ptr<char[]>> digits_;
};

struct name_hash {
  std::size_t operator()(std::string_view name) const { return hash_name(name); }
};
using name_set = absl::flat_hash_set<std::string_view, name_hash>;

std::expected<set_list, error> open_sets(command_context& context, arguments names) {
  set_list sets;
  sets.reserve(names.size());
  for (const std::string_view name : names)
    notify_if_missing(context, sets.emplace_back(TRY(context.open<set_key>(name))));
  return sets;
}

/// Appends the members of `source` that `filter(items)` keeps. Stops after the batch that reaches
/// `limit`.
void collect_members(result_set& result, const set_key& source, auto filter,
                     std::size_t limit = SIZE_MAX) {
  constexpr std::size_t batch_size = 256;
  std::uint64_t cursor = 0;
  do {
    std::vector<field> items = result.retain_fields(source.scan(cursor, batch_size));
    filter(items);
    for (const field item : items)
      result.members.push_back(item.name);
  } while (cursor != 0 && result.members.size() < limit);
}

template <bool IsMember>
void filter_by_membership(std::vector<field>& items, const set_key& other) {
  std::size_t kept = 0;
  other.contains_each(std::span{items}, [&](field item, bool is_member) {
    items[kept] = item;
    kept += is_member == IsMember ? 1 : 0;
  });
  items.resize(kept);
}

/// Members to exclude. Each set is either probed in place or copied into one hash table.
struct exclusion_filter {
  void filter(std::vector<field>& items) const {
    for (const set_key* other : probed_sets)
      filter_by_membership<false>(items, *other);
    if (!copied_members.empty())
      std::erase_if(items, [&](field item) { return copied_members.contains(item.name); });
  }

  std::vector<const set_key*> probed_sets;
  name_set copied_members;
};

result_set intersect_up_to(std::span<set_key> sets, std::size_t limit) {
  std::ranges::stable_sort(sets, {}, &set_key::size);
  result_set result;
  const auto filter = [&](std::vector<field>& items) {
    for (const set_key& other : sets.subspan(1))
      filter_by_membership<true>(items, other);
  };
  collect_members(result, sets[0], filter, limit);
  return result;
}

result_set intersect_sets(std::span<set_key> sets) {
  return intersect_up_to(sets, SIZE_MAX);
}

result_set unite_sets(std::span<set_key> sets) {
  constexpr std::size_t max_probed_sets = 3;
  constexpr std::size_t max_small_set_size = 16; // Faster to probe than to copy.
  result_set result;
  result.members.reserve(std::ranges::max(sets, {}, &set_key::size).size());
  exclusion_filter seen;
  for (const set_key& source : sets) {
    const std::size_t previous_size = result.members.size();
    collect_members(result, source, [&](std::vector<field>& items) { seen.filter(items); });
    if (seen.probed_sets.size() < max_probed_sets &&
        (source.is_large() || source.size() <= max_small_set_size))
      seen.probed_sets.push_back(&source);
    else if (&source != &sets.back())
      seen.copied_members.insert(result.members.begin() +
                                     static_cast<std::ptrdiff_t>(previous_size),
                                 result.members.end());
  }
  return result;
}

/// Each subtracted set costs O(min(its size, the first set's size)).
result_set subtract_sets(std::span<set_key> sets) {
  result_set result;
  exclusion_filter removed;
  for (const set_key& other : sets.subspan(1)) {
    if (other.size() >= sets[0].size() / 2)
      removed.probed_sets.push_back(&other);
    else
      for (const field item : result.retain_fields(other.get_all_fields()))
        removed.copied_members.insert(item.name);
  }
  collect_members(result, sets[0], [&](std::vector<field>& items) { removed.filter(items); });
  return result;
}

/// Sorts `members` numerically if they qualify for the intset encoding.
void sort_if_intset(std::vector<std::string_view>& members, const packing_limits& limits) {
  const auto is_integer = [](std::string_view member) { return to_integer(member).has_value(); };
  if (std::ssize(members) <= limits.set_integers && std::ranges::all_of(members, is_integer))
    std::ranges::sort(members, {}, to_integer);
}

using set_operation = result_set (*)(std::span<set_key>);

template <set_operation Combine>
std::expected<void, error> reply_combined(command_context& context, arguments names) {
  set_list sets = TRY(open_sets(context, names));
  result_set result = Combine(sets);
  if (Combine != intersect_sets) // An intersection keeps the order of its smallest set.
    sort_if_intset(result.members, context.db().context().packing);
  context.reply.begin_set(result.members.size());
  for (const std::string_view member : result.members)
    context.reply.write_bulk(member);
  return {};
}

template <set_operation Combine>
std::expected<void, error> store_combined(command_context& context, key& destination,
                                          arguments names) {
  set_list sets = TRY(open_sets(context, names));
  result_set result = Combine(sets);
  std::vector<std::string> copies;
  if (std::ranges::contains(names, destination.name())) {
    copies = {result.members.begin(), result.members.end()};
    result.members.assign(copies.begin(), copies.end());
  }
  context.reply.write_count(result.members.size());
  const bool existed = destination.exists();
  {
    // Overwriting a key must not publish the `new` event.
    std::uint16_t& events = destination.context().published_events;
    const absl::Cleanup restore = [&events, saved_events = events] { events = saved_events; };
    events = destination.erase() ? 0 : events;
    set_key{destination}.fill(result.members);
  }
  const std::string_view event = Combine == intersect_sets ? "sinterstore"
                                 : Combine == unite_sets   ? "sunionstore"
                                                           : "sdiffstore";
  destination.notify_stored(event_class::set, event, existed);
  return {};
}

std::expected<void, error> count_intersection(command_context& context,
                                              std::string_view key_count_text, arguments rest) {
  const auto key_count = TRY(parse_at_least(1, key_count_text, "numkeys should be greater than 0"));
  if (key_count > std::ssize(rest))
    return error{"Number of keys can't be greater than number of args"};
  std::size_t limit = 0;
  for (option_reader options{rest.subspan(key_count)}; !options.is_done();) {
    if (!options.take_option("LIMIT", 1))
      return make_syntax_error();
    limit = TRY(parse_at_least(0, options.take_argument(), "LIMIT can't be negative"));
  }
  if (limit == 0)
    limit = SIZE_MAX;
  set_list sets = TRY(open_sets(context, rest.first(key_count)));
  context.reply.write_count(std::min(intersect_up_to(sets, limit).members.size(), limit));
  return {};
}

constexpr auto stores = flag::write | flag::grows;

constexpr command_spec commands[] = {
    {"SINTER", "key [key ...]", flag::read, all_keys, "Returns the intersection of sets.",
     run<reply_combined<intersect_sets>>},
    {"SUNION", "key [key ...]", flag::read, all_keys, "Returns the union of sets.",
     run<reply_combined<unite_sets>>},
    {"SDIFF", "key [key ...]", flag::read, all_keys,
     "Returns the difference between the first set and the others.",
     run<reply_combined<subtract_sets>>},
    {"SINTERSTORE", "destination key [key ...]", stores, all_keys,
     "Replaces a key with the result of SINTER.", run<store_combined<intersect_sets>>,
     key_uses(key_use::overwrites, key_use::reads)},
    {"SUNIONSTORE", "destination key [key ...]", stores, all_keys,
     "Replaces a key with the result of SUNION.", run<store_combined<unite_sets>>,
     key_uses(key_use::overwrites, key_use::reads)},
    {"SDIFFSTORE", "destination key [key ...]", stores, all_keys,
     "Replaces a key with the result of SDIFF.", run<store_combined<subtract_sets>>,
     key_uses(key_use::overwrites, key_use::reads)},
    {"SINTERCARD",
     "numkeys key [key ...] [LIMIT limit]",
     flag::read,
     {.count_index = 1},
     "Returns the cardinality of the intersection of sets, up to a limit.",
     run<count_intersection>},
};

} // namespace
} // namespace set_combine_family

command_list get_set_combine_commands() {
  return set_combine_family::commands;
}

} // namespace troupe
