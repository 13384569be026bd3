#pragma once

#include <chrono>
#include <cstdint>
#include <vector>

namespace troupe {

enum class sync_policy : std::uint8_t { always, everysec, no };

/// A snapshot is due once `after` has elapsed and at least `changes` changes have been made.
struct save_rule {
  std::chrono::seconds after;
  std::uint64_t changes;
};

/// The persistence settings.
struct durability {
  bool keep_log = true;
  sync_policy sync = sync_policy::always;
  std::vector<save_rule> save_rules;
  /// The log is compacted when it is this large, and this percentage of the last snapshot's size.
  std::int64_t compact_min_bytes = std::int64_t{64} << 20;
  std::int64_t compact_percentage = 100;

  // Not options: tests make these small, to cross every boundary with little data.

  /// Each segment is twice the size of the one before, within these bounds, unless space is short.
  std::uint64_t min_segment_bytes = std::uint64_t{1} << 20;
  std::uint64_t max_segment_bytes = std::uint64_t{16} << 20;
  /// The number of bytes that a snapshot serializes between commands.
  std::size_t snapshot_slice_bytes = std::size_t{256} << 10;
  /// Writers wait while the log or a snapshot has this many unwritten bytes.
  std::size_t max_backlog_bytes = std::size_t{16} << 20;
};

} // namespace troupe
