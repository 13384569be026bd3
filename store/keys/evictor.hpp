#pragma once

#include "store/base/glob.hpp"
#include "store/keys/cache_settings.hpp"
#include "store/keys/dataset.hpp"

namespace troupe {

/// Selects and evicts keys. A cursor scans each hash table one segment at a time and selects the
/// lowest-ranked 1/`eviction_samples` of the scanned keys. So every key is ranked once per pass,
/// and its memory is read in a batch. Segments without candidates are skipped.
class evictor {
public:
  using size_estimator = std::size_t (*)(const key& measured, std::size_t samples);

  evictor(dataset& data, size_estimator estimate_size)
      : data_(data), estimate_size_(estimate_size) {}

  void configure(const cache_settings& settings);

  /// Evicts until memory is within `limit`, or for a fraction of a millisecond. If there are
  /// victims, it frees at least the bytes allocated since the last call, and during a snapshot no
  /// more.
  void evict_down_to(std::int64_t limit);

  /// False if it is known that no key can be evicted.
  bool may_find_victims() const;
  /// Whether a write may proceed although `bytes` more would exceed `limit`.
  bool will_reclaim_memory(std::size_t bytes, std::int64_t limit) const;

private:
  struct victim {
    std::uint64_t order; // The rank, then random tie-break bits. Lowest first.
    const entry* item;   // May have been freed since.
    std::uint64_t hash;
    database* db;
  };

  bool is_evictable(const entry& item) const;
  std::uint64_t rank(const entry& item) const;
  bool may_hold_victims(const database& db) const;
  void search(database& db, std::size_t& work);
  void select_victims(std::size_t& work);
  std::size_t evict_next();

  dataset& data_;
  size_estimator estimate_size_;
  eviction_policy policy_;
  std::vector<std::string> pattern_texts_;
  std::vector<glob> patterns_;
  std::size_t samples_ = 1;
  /// Identifies the current candidate filter, for `hash_table::search_segment`.
  std::uint32_t scan_id_ = 1;
  std::uint32_t searched_database_ = 0;
  std::vector<victim> victims_; // The next one is last.
  std::string name_;
  std::int64_t memory_after_last_call_ = INT64_MAX;
  /// The bytes evicted during a snapshot in excess of those allocated.
  std::int64_t surplus_bytes_ = 0;
  bool is_exhausted_ = false; // The last call ran out of victims.
};

} // namespace troupe
