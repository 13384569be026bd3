#pragma once

#include "broker/replication/frames.hpp"

#include <algorithm>
#include <deque>

namespace troupe {

/// The newest batches of the log, encoded as frames that all replica feeds share.
class backlog {
public:
  struct entry {
    log_position first;
    log_position last;
    shared_bytes encoded;
    /// The total size of all batches added before this one.
    std::uint64_t offset;
  };

  void add(const log_batch& batch) {
    entries_.push_back(
        {batch.first, batch.last(),
         make_frame(frame_kind::batch, {batch.first, batch.records}, batch.payload.get_chunks()),
         end_});
    end_ += entries_.back().encoded.capacity() + overhead_bytes;
  }

  /// The batch that starts directly after `position`, or null.
  const entry* find_after(log_position position) const {
    const auto found = find_first_after(position);
    return found != entries_.end() && found->first == position + 1 ? &*found : nullptr;
  }
  std::uint64_t bytes_after(log_position position) const {
    const auto found = find_first_after(position);
    return found != entries_.end() ? end_ - found->offset : 0;
  }
  std::uint64_t bytes() const { return bytes_after(0); }

  /// Drops the oldest batches, but none after `through`, until the size is at most `max_bytes`.
  void trim(std::uint64_t max_bytes, log_position through) {
    while (!entries_.empty() && end_ - entries_.front().offset > max_bytes &&
           entries_.front().last <= through)
      entries_.pop_front();
  }
  void clear() { entries_.clear(); }

private:
  static constexpr std::size_t overhead_bytes = sizeof(entry) + 32;

  std::deque<entry>::const_iterator find_first_after(log_position position) const {
    return std::ranges::upper_bound(entries_, position, {}, &entry::first);
  }

  std::deque<entry> entries_;
  std::uint64_t end_ = 0;
};

} // namespace troupe
