#pragma once

#include "store/disk/durability.hpp"
#include "store/disk/write_kind.hpp"

namespace troupe {

/// One measurement of the data directory and the data.
struct disk_usage {
  /// Free space, the reserve file, and what a running snapshot has written so far.
  std::int64_t available_bytes = 0;
  /// The segments before the current one, which the next snapshot removes.
  std::int64_t closed_segment_bytes = 0;
  std::int64_t snapshot_file_bytes = 0;
  /// The total size of all records since the log was opened.
  std::int64_t logged_bytes = 0;
  /// The memory that the data takes. Never negative.
  std::int64_t memory_bytes = 0;
};

/// Divides disk space between new data, the log and the next snapshot. It does no I/O.
///
/// The *headroom* is the available space that neither the next snapshot nor the one after it needs.
/// The *margin* is the headroom that is kept for the log of draining commands.
///
/// Invariant: data is added only while the headroom covers the margin, so a compaction always fits
/// and leaves the log at least the margin. A backlog of any length can therefore be drained.
class disk_budget {
public:
  explicit disk_budget(const durability& settings) : settings_(settings) {}

  /// Starts from loaded data, for which `log_bytes` of log were replayed.
  void reset(const disk_usage& usage, std::int64_t log_bytes);
  /// Records that the data at the time of `usage` produced a snapshot of `bytes`.
  void record_snapshot(const disk_usage& usage, std::int64_t bytes, bool succeeded);
  /// Call when `logged_bytes` reaches `get_next_update_bytes`, and when files are added or removed.
  void update(const disk_usage& usage, bool is_saving);
  /// Call once a second, before `update`.
  void count_tick() { ++ticks_since_snapshot_; }

  /// Whether writes that add data are rejected.
  bool is_full() const { return state_ == state::full; }
  /// Whether writers should wait for a compaction that may make rejecting them unnecessary.
  bool is_awaiting_compaction() const { return state_ == state::awaiting_compaction; }
  /// Whether space is short and a compaction would free some, or correct the estimate of the data.
  bool needs_compaction() const;
  /// Whether the headroom is near the margin, or below it.
  bool is_short() const;

  /// The value of `logged_bytes` up to which writes of `kind` are admitted.
  std::int64_t get_write_limit(write_kind kind) const;
  /// A write was above its limit, so a compaction is useful even if space is not short.
  void record_rejection() { has_rejected_ = true; }
  std::int64_t get_next_update_bytes() const;
  /// The size for the log's next segment, or zero if it must wait for a compaction. If
  /// `is_required`, records are waiting for it and the result is not zero.
  std::int64_t choose_segment_bytes(std::int64_t preferred_bytes, bool is_required) const;
  /// The size that the reserve file should have, given its size now.
  std::int64_t choose_reserve_bytes(std::int64_t current_bytes) const;

  const disk_usage& get_usage() const { return usage_; }
  /// The available space below which data cannot be added.
  std::int64_t get_required_bytes() const;

private:
  enum class state : std::uint8_t { accepting, awaiting_compaction, full };

  std::int64_t estimate_snapshot_bytes() const;
  std::int64_t estimate_max_snapshot_bytes() const;
  std::int64_t get_margin() const;
  std::int64_t get_headroom(std::int64_t snapshot_bytes) const;
  std::int64_t get_compacted_headroom(std::int64_t snapshot_bytes) const;

  const durability& settings_;
  disk_usage usage_;
  /// The usage when the data last had a known size, and that size.
  disk_usage baseline_;
  std::int64_t baseline_snapshot_bytes_ = 0;
  std::int64_t ticks_since_snapshot_ = 0;
  std::int64_t wait_start_tick_ = 0;
  state state_ = state::accepting;
  bool is_saving_ = false;
  bool has_rejected_ = false;
  bool last_snapshot_failed_ = false;
};

} // namespace troupe
