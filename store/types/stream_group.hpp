#pragma once

#include "store/base/store_clock.hpp"
#include "store/types/id_tree.hpp"
#include "store/types/stream_block.hpp"

#include <map>

namespace troupe {

/// Delivery and consumer times are milliseconds of store time. These functions convert from and to
/// Unix time, and preserve negative values, which mean "never".
inline std::int64_t to_store_ms(const store_clock& clock, std::int64_t wall_ms) {
  const store_time time = clock.to_store(unix_ms{std::chrono::milliseconds{wall_ms}});
  return wall_ms < 0 ? wall_ms : std::max<std::int64_t>(time.time_since_epoch().count(), 0);
}
inline std::int64_t to_wall_ms(const store_clock& clock, std::int64_t store_ms) {
  const unix_ms time = clock.to_wall(store_time{std::chrono::milliseconds{store_ms}});
  return store_ms < 0 ? store_ms : std::max<std::int64_t>(time.time_since_epoch().count(), 0);
}

/// Items sorted by name, with stable addresses.
template <class Item>
using name_map = std::map<counted_string, Item, std::less<>,
                          counted_allocator<std::pair<const counted_string, Item>>>;

template <class Names>
auto* find_by_name(Names& items, std::string_view name) {
  const auto found = items.find(name);
  return found != items.end() ? &found->second : nullptr;
}

/// Returns the item `name`, creating it with `snapshot_version` if it is absent.
template <class Item>
Item& get_or_create_by_name(name_map<Item>& items, std::string_view name,
                            std::uint32_t snapshot_version) {
  if (Item* found = find_by_name(items, name))
    return *found;
  auto& [stored_name, created] = *items.try_emplace(counted_string{name}).first;
  created.name = stored_name;
  created.snapshot_version = snapshot_version;
  return created;
}

struct stream_consumer;

/// An entry that was delivered and is not acknowledged yet. The entry itself may have been deleted.
struct pending_entry : counted {
  stream_id id;
  stream_consumer* owner = nullptr;
  std::int64_t delivered_ms = 0;
  std::uint64_t deliveries = 0;
  std::uint32_t snapshot_version = 0;
};

struct stream_consumer {
  static constexpr std::int64_t never = -1;

  std::string_view name;
  /// The times of the last read attempt and of the last successful read.
  std::int64_t seen_ms = 0;
  std::int64_t active_ms = never;
  id_tree<pending_entry> pending;
  std::uint32_t snapshot_version = 0;
};

/// How far a group has read.
struct group_position {
  static constexpr std::int64_t unknown = -1;

  stream_id last_delivered;
  /// The number of entries ever added up to `last_delivered`. Deletions can make it `unknown`.
  std::int64_t entries_read = unknown;
};

/// Invariant: `pending` owns its entries, and each is also in its owner's list and in no other.
struct stream_group {
  stream_group() = default;
  ~stream_group() {
    std::size_t budget = SIZE_MAX;
    pending.delete_items(budget);
  }

  /// Assigns `id` to `owner`, and returns its pending entry for the caller to fill. `existing` is
  /// its current pending entry, or null.
  pending_entry& assign(stream_id id, pending_entry* existing, stream_consumer& owner) {
    if (existing == nullptr) {
      auto created = std::make_unique<pending_entry>();
      created->id = id;
      existing = &pending.adopt(std::move(created));
    }
    if (existing->owner != &owner) {
      owner.pending.insert(existing);
      if (existing->owner != nullptr)
        existing->owner->pending.erase(existing);
      existing->owner = &owner;
    }
    return *existing;
  }

  std::string_view name;
  group_position position;
  id_tree<pending_entry> pending;
  name_map<stream_consumer> consumers;
  std::uint32_t snapshot_version = 0;
};

} // namespace troupe
