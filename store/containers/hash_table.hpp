#pragma once

#include "store/base/hash.hpp"
#include "store/containers/hash_index.hpp"

#include <algorithm>
#include <string_view>

namespace troupe {

/// A hash table of items keyed by `name()`, using about ten bytes per item. It stores non-owning
/// pointers: the owner frees the items through `free_incrementally`. Every `hash` parameter is
/// `hash_name(name)`. Visitors must not modify the table.
template <class Item>
class hash_table {
public:
  /// The result of a search. Valid until the next insertion or removal.
  class cursor {
  public:
    cursor() = default;
    explicit operator bool() const { return position_.bucket != nullptr; }
    Item* get() const { return static_cast<Item*>(position_.bucket->item(position_.slot)); }
    Item* operator->() const { return get(); }
    /// Replaces the item with `item`, which has the same name.
    void replace(Item* item) const { position_.bucket->set_item(position_.slot, item); }

  private:
    friend class hash_table;
    explicit cursor(hash_index::position location) : position_(location) {}
    hash_index::position position_;
  };

  std::size_t size() const { return index_.size(); }
  bool empty() const { return size() == 0; }

  [[gnu::always_inline]] cursor find(std::string_view name, std::uint64_t hash) const {
    return cursor{index_.find(
        hash, [name](const void* item) { return static_cast<const Item*>(item)->name() == name; })};
  }
  cursor find(std::string_view name) const { return find(name, hash_name(name)); }

  /// Prefetches the bucket for a later lookup of `hash`.
  void prefetch(std::uint64_t hash) const { index_.prefetch(hash); }

  /// Returns the first item whose tag matches `hash`, or null, without dereferencing any item.
  const Item* find_candidate(std::uint64_t hash) const {
    const cursor found{index_.find(hash, [](const void*) { return true; })};
    return found ? found.get() : nullptr;
  }

  /// Calls `visit(query, item)` for each of `queries`, with the item that has its `name`, or null.
  /// Lookups are batched so that their cache misses overlap.
  template <class Query, class Visit>
  void find_each(std::span<Query> queries, Visit&& visit) const {
    constexpr std::size_t batch_size = 32;
    for (std::size_t count = 0; !queries.empty(); queries = queries.subspan(count)) {
      count = std::min(batch_size, queries.size());
      std::array<std::uint64_t, batch_size> hashes;
      std::array<const Item*, batch_size> candidates;
      for (std::size_t index = 0; index < count; ++index)
        prefetch(hashes[index] = hash_name(queries[index].name));
      for (std::size_t index = 0; index < count; ++index)
        prefetch_address(candidates[index] = find_candidate(hashes[index]));
      for (std::size_t index = 0; index < count; ++index) {
        if (candidates[index] != nullptr && candidates[index]->name() != queries[index].name)
            [[unlikely]] {
          const cursor found = find(queries[index].name, hashes[index]);
          candidates[index] = found ? found.get() : nullptr;
        }
        visit(queries[index], candidates[index]);
      }
    }
  }

  /// Whether this item, which may have been freed, is in the table under this hash.
  bool contains(std::uint64_t hash, const Item* item) const {
    return index_.find(hash, [item](const void* other) { return other == item; }).bucket != nullptr;
  }

  /// Reserves capacity, so that the next insertion with `hash` cannot throw.
  void reserve(std::uint64_t hash) { index_.reserve(hash); }
  /// Presizes the table for `items`, if it still has a single segment.
  void reserve_items(std::size_t items) { index_.reserve_items(items); }
  /// The table must not contain the item's name.
  void insert(std::uint64_t hash, Item* item) { index_.insert(hash, item); }
  void erase(std::uint64_t hash, cursor found) noexcept { index_.erase(hash, found.position_); }

  template <class Visit>
  void for_each(Visit&& visit) const {
    std::uint64_t hash = 0;
    do
      hash = visit_segment(hash, visit);
    while (hash != 0);
  }

  /// Visits the items of the segment that holds hash `from`, and returns the first hash of the next
  /// segment, or 0 after the last.
  template <class Visit>
  std::uint64_t visit_segment(std::uint64_t from, Visit&& visit) const {
    return index_.visit_segment(from, [&](hash_segment& segment) {
      prefetched_items{segment}.for_each(make_typed_visitor(visit));
    });
  }

  /// Visits about `count` items, at least one, and returns the next cursor. A scan starts and ends
  /// at 0, and visits at least once every item that was present throughout.
  template <class Visit>
  std::uint64_t scan(std::uint64_t from, std::size_t count, Visit&& visit) const {
    return index_.scan(from, count, make_typed_visitor(visit));
  }

  /// Returns a uniformly random item. The table must not be empty.
  Item* random_item(random_source& random) const {
    return static_cast<Item*>(index_.random_item(random));
  }

  /// Passes about `budget` items to `release` and decrements `budget`. Returns true if none remain.
  /// After the first call, only further calls and destruction are valid.
  template <class Release>
  bool free_incrementally(std::size_t& budget, Release&& release) noexcept {
    return index_.free_incrementally(budget, make_typed_visitor(release));
  }

  /// Like `visit_segment`, but relocates the segment, and replaces each of its items with the
  /// result of `relocate_item(item)`.
  template <class RelocateItem>
  std::uint64_t relocate_segment(std::uint64_t from, relocator& mover,
                                 const RelocateItem& relocate_item) {
    return index_.relocate_segment(
        from, mover, [&](void* item) -> void* { return relocate_item(static_cast<Item*>(item)); });
  }

  /// Records that the item with `hash` expires at `time`. Only the minimum per segment is stored,
  /// so deadlines use no memory per item and `visit_expired_segment` can skip segments.
  void record_deadline(std::uint64_t hash, std::int64_t time) {
    std::int64_t& deadline = index_.get_segment(hash)->deadline;
    deadline = std::min(deadline, time);
  }

  /// If the deadline of the segment that holds hash `from` is before `now`, sets it to the minimum
  /// of `get_next_deadline(item)` over its items. Lowers `earliest` to the segment's deadline, and
  /// returns the first hash of the next segment, or 0 after the last.
  template <class GetNextDeadline>
  std::uint64_t visit_expired_segment(std::uint64_t from, std::int64_t now, std::int64_t& earliest,
                                      GetNextDeadline&& get_next_deadline) {
    return index_.visit_segment(from, [&](hash_segment& segment) {
      if (segment.deadline < now) {
        std::int64_t deadline = hash_segment::no_deadline;
        prefetched_items{segment}.for_each([&](void* item) {
          deadline = std::min(deadline, get_next_deadline(static_cast<Item*>(item)));
        });
        segment.deadline = deadline;
      }
      earliest = std::min(earliest, segment.deadline);
    });
  }

  /// Like `visit_segment`, but if `matches(item)` is false for every item, later calls with the
  /// same `scan_id` skip the segment until `reset_empty_scan`.
  template <class Predicate>
  std::uint64_t search_segment(std::uint64_t from, std::uint32_t scan_id, Predicate&& matches) {
    return index_.visit_segment(from, [&](hash_segment& segment) {
      if (segment.empty_scan_id == scan_id)
        return;
      bool found = false;
      prefetched_items{segment}.for_each(
          [&](void* item) { found |= matches(static_cast<Item*>(item)); });
      segment.empty_scan_id = found ? 0 : scan_id;
    });
  }
  void reset_empty_scan(std::uint64_t hash) { index_.get_segment(hash)->empty_scan_id = 0; }

private:
  template <class Visit>
  static auto make_typed_visitor(Visit& visit) {
    return [&visit](void* item) { visit(static_cast<Item*>(item)); };
  }

  hash_index index_{
      [](const void* item) { return hash_name(static_cast<const Item*>(item)->name()); }};
};

} // namespace troupe
