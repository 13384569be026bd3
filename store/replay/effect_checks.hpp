#pragma once

#include "store/types/bitmap_key.hpp"
#include "store/types/stream_key.hpp"
#include "store/types/zset_key.hpp"

#include <absl/container/flat_hash_set.h>

#include <cmath>

// Preconditions that command handlers guarantee and replay must check: a checksum shows that a
// record is unchanged, not that a correct server wrote it. Each function takes a key and the
// arguments of its mutator.

namespace troupe::effect_check {

inline bool is_range_within(std::size_t first, std::size_t count, std::size_t size) {
  return first <= size && count <= size - first;
}

template <class Item>
bool is_strictly_increasing(std::span<const Item> items) {
  return std::ranges::adjacent_find(items, [](auto& a, auto& b) { return !(a < b); }) ==
         items.end();
}

inline bool can_write(const string_key& /*target*/, std::size_t offset, std::string_view bytes) {
  return is_range_within(offset, bytes.size(), max_string_bytes);
}

inline bool can_splice(const string_key& target, std::size_t offset, std::size_t removed,
                       std::string_view /*bytes*/) {
  return is_range_within(offset, removed, target.size());
}

inline bool can_combine(const bitmap_key& /*target*/, bit_operation operation,
                        bitmap_key::key_names names) {
  return operation < bit_operation::negation ||
         (operation == bit_operation::negation && names.size() == 1);
}

inline bool can_set_score(const zset_key& /*target*/, scored_member member) {
  return !std::isnan(member.score);
}

inline bool can_remove_ranks(const zset_key& target, rank_range ranks) {
  return is_range_within(ranks.first, ranks.count, target.size());
}

inline bool can_assign(const zset_key& target, std::span<const scored_member> members) {
  absl::flat_hash_set<std::string_view> names(members.size());
  return is_strictly_increasing(members) && std::ranges::all_of(members, [&](scored_member member) {
           return can_set_score(target, member) && names.insert(member.name).second;
         });
}

inline bool can_set_history(const stream_key& target, stream_id last_id,
                            std::uint64_t /*entries_added*/, stream_id /*max_deleted*/) {
  return last_id >= target->top_id();
}

inline bool can_restore(const stream_key& target, std::span<const stream_id> ids,
                        std::span<const std::size_t> /*widths*/, stream_fields /*fields*/) {
  if (ids.empty() || !is_strictly_increasing(ids))
    return false;
  const stream_block* before = target->find_block(ids.back());
  return ids.front() > (before != nullptr ? before->last_id() : stream_id{}) &&
         ids.back() <= target->history.last_id;
}

inline bool can_set_consumer(const stream_key& /*target*/, std::string_view /*group*/,
                             std::string_view /*name*/, std::int64_t seen_ms,
                             std::int64_t active_ms) {
  return seen_ms >= 0 && active_ms >= stream_consumer::never;
}

inline bool can_deliver(const stream_key& /*target*/, std::string_view /*group*/,
                        std::string_view /*consumer*/, std::int64_t time_ms,
                        std::uint64_t /*deliveries*/, std::span<const stream_id> ids) {
  return time_ms >= 0 && is_strictly_increasing(ids);
}

} // namespace troupe::effect_check
