#include "store/types/field_key.hpp"

#include "store/keys/value_saver.hpp"

#include <utility>

namespace troupe {

template <value_type Type>
field_views field_key<Type>::get_all_fields() const {
  field_views views;
  views.items.reserve(size());
  for_each_field([&](field item) { views.items.push_back(item); });
  return views;
}

template <value_type Type>
field_views field_key<Type>::scan(std::uint64_t& cursor, std::size_t count) const {
  if (!is_large()) {
    cursor = 0;
    return get_all_fields();
  }
  field_views views;
  views.items.reserve(std::min(count, size()) + hash_bucket::slots);
  cursor = table().records().scan(cursor, count,
                                  [&](const record* item) { views.items.push_back(item->read()); });
  return views;
}

/// Returns true if a block of `count` fields and `block_bytes` that includes `item` is within the
/// packing limits.
template <value_type Type>
bool field_key<Type>::can_pack(field item, std::size_t count, std::size_t block_bytes) const {
  const packing_limits& limits = context().packing;
  return std::cmp_less_equal(count, with_values ? limits.hash_entries : limits.set_entries) &&
         std::cmp_less_equal(std::max(item.name.size(), item.value.size()),
                             with_values ? limits.hash_value_bytes : limits.set_value_bytes) &&
         block_bytes <= entry::max_payload_bytes;
}

template <value_type Type>
void field_key<Type>::store_table(std::span<const field> items) {
  auto new_table = std::make_unique<large_value>();
  new_table->reserve_fields(items.size());
  for (const field item : items)
    new_table->put(new_table->find(item.name), item);
  store_heap(Type, std::move(new_table), expiry());
}

template <value_type Type>
void field_key<Type>::store_fields(std::span<const field> items) {
  std::size_t bytes = sizeof(header);
  for (const field item : items) {
    bytes += record::get_encoded_size(item);
    if (!can_pack(item, items.size(), bytes))
      return store_table(items);
  }
  char* to = store_packed(Type, bytes, expiry());
  store(to, static_cast<header>(items.size()));
  to += sizeof(header);
  for (const field item : items) {
    record::write(to, item);
    to += record::get_encoded_size(item);
  }
}

template <value_type Type>
void field_key<Type>::begin_put(field item) {
  describe_field<with_values>(item, [this](const auto&... parts) { begin_change(parts...); });
}

template <value_type Type>
void field_key<Type>::save_packed(std::string_view payload, const key_writer& write) {
  packed_fields<with_values>{payload}.for_each(
      [&](field item) { describe_field<with_values>(item, write); });
}

template <value_type Type>
bool field_key<Type>::put_field(field item) {
  if (is_large()) {
    const auto lookup = table().find(item.name);
    if (with_values || !lookup.found) {
      begin_put(item);
      table().put(lookup, item);
    }
    return !lookup.found;
  }
  const auto block = fields();
  const std::optional<field> old = block.find(item.name);
  if (old && !with_values)
    return false;
  const std::size_t count = block.size() + !old;
  const std::size_t offset = old ? block.get_offset(*old) : packed().size();
  const std::size_t removed = old ? record::get_encoded_size(*old) : 0;
  const std::size_t added = record::get_encoded_size(item);
  begin_put(item);
  if (!exists()) {
    store_fields({&item, 1});
  } else if (can_pack(item, count, packed().size() - removed + added)) [[likely]] {
    char* to = splice_packed(Type, offset, removed, added);
    record::write(to, item);
    store(to - offset, static_cast<header>(count));
  } else {
    field_views views = get_all_fields();
    views.items.push_back(item);
    store_table(views.items);
  }
  return !old;
}

template <value_type Type>
bool field_key<Type>::erase_field(std::string_view name) {
  if (is_large()) {
    const auto lookup = table().find(name);
    if (!lookup.found)
      return false;
    begin_change(with_values ? effect::hash_remove : effect::set_remove, name);
    table().erase(lookup);
    if (table().records().empty())
      drop();
    return true;
  }
  const auto block = fields();
  const std::optional<field> old = block.find(name);
  if (!old)
    return false;
  const auto count = static_cast<header>(block.size() - 1);
  const std::size_t offset = block.get_offset(*old);
  begin_change(with_values ? effect::hash_remove : effect::set_remove, name);
  if (count == 0)
    drop();
  else
    store(splice_packed(Type, offset, record::get_encoded_size(*old), 0) - offset, count);
  return true;
}

template class field_key<value_type::hash>;
template class field_key<value_type::set>;

} // namespace troupe
