#pragma once

#include "store/disk/disk_budget.hpp"
#include "store/disk/log_retention.hpp"
#include "store/disk/replicated_log.hpp"
#include "store/disk/snapshot_manager.hpp"

namespace troupe {

/// Measures disk usage and applies the `disk_budget`: rejects writes, requests compactions, resizes
/// the reserve file and removes retained segments.
class disk_space_monitor {
public:
  disk_space_monitor(persistence_context& context, snapshot_manager& snapshots,
                     const replicated_log& replication)
      : context_(context), snapshots_(snapshots), replication_(replication),
        budget_(context.settings) {}

  /// Whether writes that add data are rejected for lack of disk space.
  bool is_disk_full() const;
  bool is_space_short() const { return is_space_short_; }
  /// Whether writers must wait for a compaction or for a new segment.
  bool is_waiting_for_space() const { return is_space_short_ && is_space_pending(); }

  void record_snapshot_start();
  /// Returns whether to retain the segments that the snapshot at `position` makes obsolete.
  bool choose_segment_retention(log_position position);
  void record_snapshot_end(const snapshot_writer& writer, bool is_published);
  void clear_retention() { retention_ = {}; }

  // The remaining functions require an open log.

  /// Call when the log has been opened.
  std::expected<void, error> start();
  /// Call once a second.
  void tick();
  void update_budget_if_stale();
  /// Whether a write that takes the log to `logged_bytes` needs `check_budget`.
  bool needs_budget_check(std::int64_t logged_bytes) const {
    return logged_bytes > unchecked_logged_bytes_;
  }
  /// Fails if the budget has no space for about `bytes` of this `kind`.
  std::expected<void, error> check_budget(std::size_t bytes, write_kind kind);
  /// See `disk_budget::choose_segment_bytes`.
  std::uint64_t choose_segment_bytes(std::uint64_t preferred_bytes, bool is_required);

private:
  disk_usage measure_usage();
  void update_budget();
  void adjust_reserve();
  bool has_space_for_retention() const;
  void release_retained_segments();
  bool is_space_pending() const;

  persistence_context& context_;
  snapshot_manager& snapshots_;
  const replicated_log& replication_;
  disk_budget budget_;
  log_retention retention_;
  disk_usage usage_at_snapshot_start_;
  /// Up to this `log_writer::get_logged_bytes`, writes are accepted without consulting `budget_`.
  std::int64_t unchecked_logged_bytes_ = 0;
  std::uint64_t measured_segment_changes_ = 0;
  std::uint64_t closed_bytes_at_open_ = 0;
  std::uint64_t reclaimed_segment_bytes_ = 0;
  /// A replica needs the segments that the running snapshot makes obsolete.
  bool retains_segments_ = false;
  bool is_space_short_ = false;
  bool is_resizing_reserve_ = false;
  bool has_reported_full_ = false;
};

} // namespace troupe
