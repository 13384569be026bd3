#pragma once

#include "store/disk/format.hpp"

#include <deque>
#include <optional>

namespace troupe {

/// Tracks the segments that snapshots have made obsolete but that a replica has yet to read.
/// Without them it would need another snapshot, which would make the log obsolete again. It does no
/// I/O.
class log_retention {
public:
  bool empty() const { return generations_.empty(); }

  /// A snapshot at `location` has made `bytes` of segments obsolete, and they were not removed.
  void add(const log_location& location, std::uint64_t bytes) {
    generations_.push_back({location, bytes});
    total_bytes_ += bytes;
  }

  /// Releases the segments that end at or before `sent_position`, then the oldest until at most
  /// `max_bytes` are left. Returns the sequence number below which segments can now be removed.
  std::optional<std::uint64_t> release(log_position sent_position, std::uint64_t max_bytes) {
    std::optional<std::uint64_t> sequence;
    for (; !empty() &&
           (generations_.front().end.position <= sent_position || total_bytes_ > max_bytes);
         generations_.pop_front()) {
      sequence = generations_.front().end.segment;
      total_bytes_ -= generations_.front().bytes;
    }
    return sequence;
  }

private:
  struct generation {
    log_location end;
    std::uint64_t bytes;
  };

  std::deque<generation> generations_;
  std::uint64_t total_bytes_ = 0;
};

} // namespace troupe
