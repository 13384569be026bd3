#include "store/types/key_size.hpp"

#include "store/keys/size_estimate.hpp"
#include "store/types/field_table.hpp"
#include "store/types/large_zset.hpp"
#include "store/types/list_key.hpp"
#include "store/types/stream.hpp"
#include "store/types/string_key.hpp"

namespace troupe {

namespace {

std::size_t estimate_value_bytes(const large_zset& members, std::size_t samples) {
  size_estimate sum{members.by_rank().size(), samples};
  members.by_rank().walk(0, sum.samples(), false, [&](const zset_node* node) {
    sum.add(2 * index_entry_bytes + allocation_size(sizeof(zset_node) + packed_size(node->name())));
  });
  return sizeof(members) + sum.total();
}

template <bool WithValues>
std::size_t estimate_value_bytes(const field_table<WithValues>& fields, std::size_t samples) {
  using record = field_record<WithValues>;
  size_estimate sum{fields.records().size(), samples};
  fields.records().scan(0, sum.samples(), [&](const record* item) {
    sum.add(index_entry_bytes + allocation_size(record::get_encoded_size(item->read())));
  });
  return sizeof(fields) + sum.total() +
         (fields.expiry_index ? estimate_value_bytes(*fields.expiry_index, samples) : 0);
}

std::size_t estimate_value_bytes(const list_key& list, std::size_t samples) {
  size_estimate sum{list.size(), samples};
  list.walk(side::front, 0, [&](std::string_view item) { return sum.add(item_size(item)); });
  return sizeof(block_deque) + sum.total();
}

std::size_t estimate_value_bytes(const stream& entries, std::size_t samples) {
  constexpr std::size_t map_node_bytes = 4 * sizeof(void*) + sizeof(counted_string);
  size_estimate blocks{entries.blocks.size(), samples};
  entries.blocks.walk(0, blocks.samples(), false, [&](const stream_block* block) {
    blocks.add(index_entry_bytes + block->bytes_held());
  });
  size_estimate groups{entries.groups.size(), samples};
  for (const auto& [name, group] : entries.groups)
    if (!groups.add(allocation_size(map_node_bytes + sizeof(group)) +
                    group.consumers.size() *
                        allocation_size(map_node_bytes + sizeof(stream_consumer)) +
                    group.pending.size() *
                        (2 * index_entry_bytes + allocation_size(sizeof(pending_entry)))))
      break;
  return sizeof(entries) + blocks.total() + groups.total();
}

std::size_t estimate_heap_bytes(const key& target, std::size_t samples) {
  const heap_value& value = *target.get_entry().heap();
  if (const std::size_t known_bytes = value.bytes_held(); known_bytes != 0)
    return known_bytes;
  switch (target.type()) {
  case value_type::string:
    return string_key{target}.value().size();
  case value_type::list:
    return estimate_value_bytes(list_key{target}, samples);
  case value_type::hash:
    return estimate_value_bytes(static_cast<const field_table<true>&>(value), samples);
  case value_type::set:
    return estimate_value_bytes(static_cast<const field_table<false>&>(value), samples);
  case value_type::zset:
    return estimate_value_bytes(static_cast<const large_zset&>(value), samples);
  case value_type::stream:
    return estimate_value_bytes(static_cast<const stream&>(value), samples);
  case value_type::queue:
    return value.estimate_bytes(samples);
  }
  return 0;
}

} // namespace

std::size_t estimate_bytes(const key& target, std::size_t samples) {
  const entry& stored = target.get_entry();
  const auto entry_bytes = stored.payload().end() - reinterpret_cast<const char*>(&stored);
  return index_entry_bytes + allocation_size(entry_bytes) +
         (stored.on_heap() ? estimate_heap_bytes(target, samples) : 0);
}

} // namespace troupe
