#pragma once

#include "store/jobs/group_scheduler.hpp"

#include <deque>

namespace troupe {

/// The deduplication window of one ONCE producer: its latest sequence numbers and their jobs.
class producer : public named_record {
public:
  static constexpr std::size_t window = 4096;
  static constexpr std::size_t max_per_queue = 4096;
  static constexpr std::chrono::hours idle_timeout{1};

  struct dedup_record {
    std::uint64_t sequence;
    job_number job;
  };
  using dedup_record_list = std::deque<dedup_record, counted_allocator<dedup_record>>;

  using named_record::named_record;

  static sort_key lru_order(const producer& source) {
    return make_time_position(source.last_used, source.serial);
  }

  /// In order of sequence.
  const dedup_record_list& dedup_records() const { return dedup_records_; }

  std::optional<job_number> find(std::uint64_t sequence) const {
    const auto found = find_position(sequence);
    if (found == dedup_records_.end() || found->sequence != sequence)
      return std::nullopt;
    return found->job;
  }
  /// Whether `sequence` precedes a full window.
  bool is_too_old(std::uint64_t sequence) const {
    return dedup_records_.size() == window && sequence < dedup_records_.front().sequence;
  }

  void add(dedup_record record) {
    dedup_records_.insert(find_position(record.sequence), record);
    if (dedup_records_.size() > window)
      dedup_records_.pop_front();
  }

  store_time last_used;
  /// Orders producers that were last used in the same millisecond.
  std::uint64_t serial = 0;

private:
  dedup_record_list::const_iterator find_position(std::uint64_t sequence) const {
    if (dedup_records_.empty() || dedup_records_.back().sequence < sequence) [[likely]]
      return dedup_records_.end();
    return std::ranges::lower_bound(dedup_records_, sequence, {}, &dedup_record::sequence);
  }

  dedup_record_list dedup_records_;
};

} // namespace troupe
