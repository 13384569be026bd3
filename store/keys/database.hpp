#pragma once

#include "store/containers/hash_table.hpp"
#include "store/keys/entry.hpp"
#include "store/keys/store_context.hpp"

#include <memory>

namespace troupe {

/// Removes up to `budget` expired fields of a key, decrements `budget`, and returns whether none is
/// left.
using field_expirer = bool (*)(const key& hash, std::size_t& budget);

/// The keys of one numbered database. Single keys are read and changed through `key`.
class database {
public:
  database(store_context& context, std::uint32_t index);
  database(const database&) = delete;
  database& operator=(const database&) = delete;
  ~database();

  std::uint32_t index() const { return index_; }
  store_context& context() const { return context_; }

  /// May hold keys that have expired and are not yet removed.
  const hash_table<entry>& entries() const { return *contents_.entries; }
  /// Those of `entries` that are job queues.
  const hash_table<entry>& queues() const { return *contents_.queues; }
  /// Whether a key has a value, without opening it.
  bool holds(std::string_view name) const {
    const auto found = entries().find(name);
    return found && !context_.has_expired(*found.get());
  }
  std::size_t expiring_keys() const { return contents_.expiring_keys; }
  std::size_t hashes_with_expiring_fields() const { return contents_.expiring_hashes; }
  /// The mean of the time that expiring keys have left.
  std::chrono::milliseconds average_ttl() const;

  void clear();
  /// Takes time in proportion to the number of queues.
  void clear_unpinned();
  void swap_contents(database& other);

  /// Records the database index under which a snapshot saves these keys, even after SWAPDB.
  void begin_snapshot() { contents_.saved_as = index_; }

  /// When `sweep` next has work, or `store_time::max()`.
  store_time get_next_sweep_time() const;
  /// Removes expired keys and fields from a bounded part of the table.
  void sweep(field_expirer expire_fields);
  /// The clock has stepped, so expiry times that follow the wall clock may be due earlier.
  void restart_sweep();

  /// Passes about `budget` entries to `access_clock::rebase`, decrements `budget`, and returns
  /// whether all entries have been rebased in this epoch.
  bool rebase_access_times(std::size_t& budget);

private:
  friend class defragmentation_pass;
  friend class evictor;
  friend class key;

  struct contents {
    std::unique_ptr<hash_table<entry>> entries = std::make_unique<hash_table<entry>>();
    /// The entries for which `is_pinned` holds. Their addresses are stable.
    std::unique_ptr<hash_table<entry>> queues = std::make_unique<hash_table<entry>>();
    std::size_t expiring_keys = 0;
    std::size_t expiring_hashes = 0;
    std::size_t wall_clock_expiries = 0;
    /// The sum of the expiry times, each on its own clock.
    __int128_t expiry_sum_ms = 0;
    /// The clock has stepped, so the current or next sweep ignores segment deadlines.
    bool sweeps_all = false;
    /// No key expires before this, except in the part that a running sweep has not reached.
    std::int64_t earliest_expiry_ms = hash_segment::no_deadline;
    /// The hash cursor of a running sweep, else 0.
    std::uint64_t sweep_cursor = 0;
    store_time no_sweep_before;
    std::uint32_t saved_as = 0;
    /// The epoch of the latest rebase pass, and its hash cursor, which is 0 once it is complete.
    std::uint32_t rebased_epoch = 0;
    std::uint64_t rebase_cursor = 0;
    /// The hash cursor of the eviction scan.
    std::uint64_t eviction_cursor = 0;
    /// The ids of the eviction scans that have found no candidate since hash 0, and in the whole
    /// table.
    std::uint32_t empty_scan_id = 0;
    std::uint32_t exhausted_scan_id = 0;
  };

  void discard_contents();
  void add_expiry(std::uint64_t hash, due_time time);
  void remove_expiry(due_time time);
  /// These two take a hash's `next_field_expiry`.
  void add_field_expiry(std::uint64_t hash, store_time time);
  void remove_field_expiry(store_time time) {
    contents_.expiring_hashes -= time != store_time::max();
  }
  void record_deadline(std::uint64_t hash, store_time time);
  /// The key with this hash may have become one that can be evicted.
  void mark_evictable(std::uint64_t hash) {
    contents_.empty_scan_id = contents_.exhausted_scan_id = 0;
    contents_.entries->reset_empty_scan(hash);
  }

  store_context& context_;
  std::uint32_t index_;
  /// Incremented whenever an entry is added, removed or moved, so that a `key` repeats its lookup.
  std::uint64_t version_ = 0;
  contents contents_;
};

} // namespace troupe
