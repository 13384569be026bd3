#include "store/types/hash_key.hpp"

#include "store/base/expect.hpp"
#include "store/keys/value_saver.hpp"
#include "store/types/large_zset.hpp"

#include <boost/container/small_vector.hpp>

namespace troupe {

namespace {

/// Every change to `timed_fields` rewrites the whole block, so its field count is limited.
constexpr std::size_t max_timed_fields = 128;

using field_list = boost::container::small_vector<timed_field, 32>;

field_list list_fields(std::string_view block) {
  field_list items;
  if (timed_fields::is_encoding_of(block))
    timed_fields{block}.for_each([&](timed_field timed) { items.push_back(timed); });
  else
    packed_fields<true>{block}.for_each([&](field item) { items.push_back({item}); });
  return items;
}

auto find_field(field_list& items, std::string_view name) {
  return std::ranges::find(items, name, [](const timed_field& timed) { return timed.item.name; });
}

} // namespace

std::size_t hash_key::stored_size() const {
  return is_large() ? table().records().size() : timed_fields{packed()}.size();
}

std::size_t hash_key::expired_count() const {
  const store_clock& clock = context().clock;
  if (!exists() || get_entry().next_field_expiry(clock) >= context().now)
    return 0;
  if (is_large())
    return table().count_expired(clock, context().now);
  return std::ranges::count_if(
      list_fields(packed()), [this](const timed_field& timed) { return is_in_past(timed.expiry); });
}

std::optional<timed_field> hash_key::find_stored(std::string_view name) const {
  if (is_large()) {
    const auto [hash, found] = table().find(name);
    return found ? std::optional{timed_field{found->read(), table().get_expiry(name, hash)}}
                 : std::nullopt;
  }
  if (timed_fields::is_encoding_of(packed()))
    return timed_fields{packed()}.find(name);
  const std::optional<field> found = find(name);
  return found ? std::optional{timed_field{*found}} : std::nullopt;
}

std::optional<timed_field> hash_key::find_live(std::string_view name) const {
  const std::optional<timed_field> found = find_stored(name);
  return found && !is_in_past(found->expiry) ? found : std::nullopt;
}

std::optional<due_time> hash_key::get_field_expiry(std::string_view name) const {
  const auto found = has_expiring_fields() ? find_live(name) : std::nullopt;
  return found ? found->optional_expiry() : std::nullopt;
}

/// Requires the table encoding.
bool hash_key::has_expired(std::string_view name) const {
  return is_in_past(table().get_expiry(name));
}

void hash_key::for_each_live(absl::FunctionRef<void(field)> visit) const {
  if (is_large()) {
    field_key::for_each_field([&, all_live = expired_count() == 0](field item) {
      if (all_live || !has_expired(item.name))
        visit(item);
    });
    return;
  }
  timed_fields{packed()}.for_each([&](timed_field timed) {
    if (!is_in_past(timed.expiry))
      visit(timed.item);
  });
}

field hash_key::get_random_live_field(random_source& random) const {
  if (!is_large())
    return get_all_fields().items[random.next_below(size())];
  for (;;)
    if (const field item = table().records().random_item(random)->read(); !has_expired(item.name))
      return item;
}

field_views hash_key::get_all_fields() const {
  field_views views;
  views.items.reserve(size());
  for_each_field([&](field item) { views.items.push_back(item); });
  return views;
}

field_views hash_key::scan(std::uint64_t& cursor, std::size_t count) const {
  if (!is_large()) {
    cursor = 0;
    return get_all_fields();
  }
  field_views views = field_key::scan(cursor, count);
  if (expired_count() > 0)
    std::erase_if(views.items, [&](field item) { return has_expired(item.name); });
  return views;
}

/// Replaces a packed value with `items`, which may point into it, choosing the encoding.
void hash_key::store_packed_fields(std::span<const timed_field> items) {
  if (items.empty())
    return drop();
  const std::size_t bytes = timed_fields::get_encoded_size(items);
  const bool fits =
      items.size() <= max_timed_fields && std::ranges::all_of(items, [&](const timed_field& timed) {
        return can_pack(timed.item, items.size(), bytes);
      });
  if (!fits) {
    auto new_table = std::make_unique<large_value>();
    for (const auto& [item, time] : items) {
      new_table->put(new_table->find(item.name), item);
      new_table->set_expiry(new_table->find(item.name), time);
    }
    return store_heap(kind, std::move(new_table), expiry());
  }
  boost::container::small_vector<char, 1024> block(bytes, boost::container::default_init);
  timed_fields::write(block.data(), items);
  const timed_fields written{{block.data(), bytes}};
  if (written.find_earliest(context().clock) == store_time::max()) {
    boost::container::small_vector<field, 32> plain;
    written.for_each([&](timed_field timed) { plain.push_back(timed.item); });
    return store_fields({plain.data(), plain.size()});
  }
  put(store_packed(kind, bytes, expiry()), {block.data(), bytes});
  record_field_expiry(store_time::max());
}

/// Adds, replaces or removes a field. The caller calls `begin_change`.
void hash_key::store_field(std::string_view name, std::optional<timed_field> replacement) {
  if (!is_large()) {
    field_list items = list_fields(packed());
    if (const auto position = find_field(items, name); !replacement)
      items.erase(position);
    else if (position == items.end())
      items.push_back(*replacement);
    else
      *position = *replacement;
    return store_packed_fields({items.data(), items.size()});
  }
  large_value& fields = table();
  const store_time before = fields.next_field_expiry(context().clock);
  const auto lookup = fields.find(name);
  if (lookup.found)
    fields.set_expiry(lookup, replacement ? replacement->expiry : no_expiry);
  if (!replacement)
    fields.erase(lookup);
  else if (replacement->expiry == no_expiry &&
           (!lookup.found || lookup.found->read().value != replacement->item.value))
    fields.put(lookup, replacement->item);
  record_field_expiry(before);
  if (fields.records().empty())
    drop();
}

bool hash_key::set_timed(field item) {
  const bool is_new = !find_live(item.name);
  begin_change(effect::hash_set, item.name, item.value);
  store_field(item.name, timed_field{item});
  return is_new;
}

void hash_key::update(std::string_view name, std::string_view value) {
  const std::optional<due_time> time = get_field_expiry(name);
  set(name, value);
  if (time)
    set_field_expiry(name, time);
}

bool hash_key::remove_timed(std::string_view name) {
  if (!find_live(name))
    return false;
  begin_change(effect::hash_remove, name);
  store_field(name, std::nullopt);
  return true;
}

void hash_key::set_field_expiry(std::string_view name, std::optional<due_time> time) {
  const auto lookup = is_large() ? table().find(name) : large_value::lookup_result{};
  const std::optional<timed_field> packed_field = is_large() ? std::nullopt : find_stored(name);
  expect((lookup.found || packed_field) && (!time || time->get_duration() <= max_field_expiry),
         "the field exists and time <= max_field_expiry");
  begin_change(effect::hash_set_expiry, name, time);
  const store_time before = get_entry().next_field_expiry(context().clock);
  if (is_large())
    table().set_expiry(lookup, time.value_or(no_expiry));
  else if (before == store_time::max() ||
           !timed_fields{packed()}.try_set_time(name, time.value_or(no_expiry)))
    return store_field(name, timed_field{packed_field->item, time.value_or(no_expiry)});
  record_field_expiry(before);
}

bool hash_key::remove_expired(std::size_t& budget) {
  const std::size_t pending_count = context().is_frozen() ? 0 : expired_count();
  if (pending_count == 0 || budget == 0)
    return pending_count == 0;
  const std::size_t count = is_large() ? std::min(pending_count, budget) : pending_count;
  if (is_large()) {
    std::string name;
    for (std::size_t removed = 0; removed < count; ++removed) {
      name = table().find_first_expiring(context().clock);
      begin_removal(removal::field_expired, effect::hash_remove, std::string_view{name});
      store_field(name, std::nullopt);
    }
  } else {
    field_list kept;
    for (const timed_field& timed : list_fields(packed())) {
      if (is_in_past(timed.expiry))
        begin_removal(removal::field_expired, effect::hash_remove, timed.item.name);
      else
        kept.push_back(timed);
    }
    store_packed_fields({kept.data(), kept.size()});
  }
  budget -= std::min(budget, count);
  notify_removal(event_class::hash, "hexpired");
  return count == pending_count;
}

/// Removes all expired fields or none, so that reopening the key within a command does not
/// invalidate views.
void hash_key::remove_expired_on_open() {
  if (std::size_t budget = max_timed_fields; expired_count() <= budget)
    remove_expired(budget);
}

void hash_key::save_packed(std::string_view payload, const key_writer& write) {
  if (!timed_fields::is_encoding_of(payload))
    return field_key::save_packed(payload, write);
  // The fields come first, since they are added fastest while none expires.
  const field_list items = list_fields(payload);
  for (const timed_field& timed : items)
    describe_field<true>(timed.item, write);
  for (const auto& [item, time] : items)
    if (time != no_expiry)
      write(effect::hash_set_expiry, item.name, std::optional{time});
}

} // namespace troupe
