#include "store/disk/disk_budget.hpp"

#include "store/disk/segment.hpp"

#include <algorithm>

namespace troupe {

namespace {

/// The margin is at least this many segments of the smallest size, plus this part of the snapshot.
/// The second term bounds how many snapshot bytes are written for each byte of log.
constexpr std::int64_t min_margin_segments = 4;
constexpr std::int64_t snapshot_bytes_per_margin_byte = 4;
constexpr std::int64_t min_margin_bytes = 32 * block_bytes;

/// The current and spare segments cannot be reclaimed, so each is a small part of the headroom.
constexpr std::int64_t segments_per_headroom = 8;

/// A compaction with no expected gain runs once a second at most, and at this average rate.
constexpr std::int64_t speculative_bytes_per_tick = std::int64_t{16} << 20;
constexpr std::int64_t ticks_after_failed_snapshot = 5;
/// Waiting stops draining commands too, so after this long new data is rejected instead.
constexpr std::int64_t max_wait_ticks = 2;

} // namespace

void disk_budget::reset(const disk_usage& usage, std::int64_t log_bytes) {
  const std::int64_t file_bytes = usage.snapshot_file_bytes;
  const std::int64_t growth =
      std::clamp<std::int64_t>(usage.memory_bytes - file_bytes, 0, log_bytes);
  record_snapshot(usage, file_bytes + growth, true);
  baseline_.logged_bytes -= log_bytes - growth;
  state_ = state::accepting;
}

void disk_budget::record_snapshot(const disk_usage& usage, std::int64_t bytes, bool succeeded) {
  baseline_ = usage;
  baseline_snapshot_bytes_ = bytes;
  last_snapshot_failed_ = !succeeded;
  wait_start_tick_ -= std::exchange(ticks_since_snapshot_, 0);
  has_rejected_ = false;
}

void disk_budget::update(const disk_usage& usage, bool is_saving) {
  usage_ = usage;
  is_saving_ = is_saving;
  if (state_ == state::accepting)
    wait_start_tick_ = ticks_since_snapshot_;
  if (usage.available_bytes >= get_required_bytes())
    state_ = state::accepting;
  else if (state_ != state::full && (is_saving || needs_compaction()) &&
           ticks_since_snapshot_ - wait_start_tick_ < max_wait_ticks)
    state_ = state::awaiting_compaction;
  else
    state_ = state::full;
}

/// Follows the memory in use, so it falls as a backlog drains. It can be too low.
std::int64_t disk_budget::estimate_snapshot_bytes() const {
  if (usage_.memory_bytes >= baseline_.memory_bytes)
    return baseline_snapshot_bytes_ + usage_.memory_bytes - baseline_.memory_bytes;
  const double ratio =
      static_cast<double>(usage_.memory_bytes) / static_cast<double>(baseline_.memory_bytes);
  return static_cast<std::int64_t>(ratio * static_cast<double>(baseline_snapshot_bytes_));
}

/// Assumes that every record added data. The memory estimate covers records that add more than
/// their size, such as COPY's.
std::int64_t disk_budget::estimate_max_snapshot_bytes() const {
  return std::max(baseline_snapshot_bytes_ + usage_.logged_bytes - baseline_.logged_bytes,
                  estimate_snapshot_bytes());
}

std::int64_t disk_budget::get_margin() const {
  const auto segment_bytes = static_cast<std::int64_t>(get_smallest_segment_bytes(settings_));
  return std::max(min_margin_segments * segment_bytes, min_margin_bytes) +
         estimate_snapshot_bytes() / snapshot_bytes_per_margin_byte;
}

/// The headroom that a compaction would leave.
std::int64_t disk_budget::get_compacted_headroom(std::int64_t snapshot_bytes) const {
  return usage_.available_bytes + usage_.closed_segment_bytes + usage_.snapshot_file_bytes -
         2 * snapshot_bytes;
}

std::int64_t disk_budget::get_headroom(std::int64_t snapshot_bytes) const {
  return std::min(usage_.available_bytes - snapshot_bytes, get_compacted_headroom(snapshot_bytes));
}

std::int64_t disk_budget::get_required_bytes() const {
  return usage_.available_bytes - get_headroom(estimate_max_snapshot_bytes()) + get_margin();
}

bool disk_budget::is_short() const {
  return usage_.available_bytes < get_required_bytes() + get_margin() / 2;
}

bool disk_budget::needs_compaction() const {
  if (is_saving_ || !(is_short() || has_rejected_))
    return false;
  const std::int64_t expected_bytes = estimate_snapshot_bytes();
  const bool has_changed = usage_.logged_bytes > baseline_.logged_bytes;
  const bool has_shrunk =
      has_changed && expected_bytes < baseline_snapshot_bytes_ - baseline_snapshot_bytes_ / 8;
  const bool interval_elapsed = ticks_since_snapshot_ > expected_bytes / speculative_bytes_per_tick;
  if (last_snapshot_failed_) {
    const bool should_fit = expected_bytes < usage_.available_bytes;
    return (has_shrunk && should_fit) || (interval_elapsed && (has_changed || should_fit) &&
                                          ticks_since_snapshot_ >= ticks_after_failed_snapshot);
  }
  const std::int64_t gain =
      usage_.closed_segment_bytes + estimate_max_snapshot_bytes() - baseline_snapshot_bytes_;
  // A smaller gain is enough if the alternative is to start rejecting writes.
  const bool is_at_limit = !is_full() && usage_.available_bytes < get_required_bytes();
  if (gain >= get_margin() / (is_at_limit ? 8 : 2) || has_shrunk)
    return true;
  if (usage_.closed_segment_bytes > 0 && choose_segment_bytes(0, false) == 0)
    return true;
  return (is_full() || has_rejected_) && interval_elapsed && (has_changed || gain > 0);
}

/// A byte of new data takes two of the headroom: one in the log and one in the next snapshot.
std::int64_t disk_budget::get_write_limit(write_kind kind) const {
  const std::int64_t margin = get_margin();
  const std::int64_t expected_bytes = estimate_snapshot_bytes();
  std::int64_t spare_bytes = 0;
  switch (kind) {
  case write_kind::grows:
    if (is_full())
      return -1;
    // The part of the margin is for writes that run before writers are made to wait.
    spare_bytes =
        std::max<std::int64_t>(usage_.available_bytes - get_required_bytes(), 0) + margin / 4;
    break;
  case write_kind::stores_result:
  case write_kind::may_grow:
    // While a backlog drains, the log takes the headroom down to zero before each compaction.
    spare_bytes = std::min(get_compacted_headroom(expected_bytes) -
                               margin / (kind == write_kind::may_grow ? 4 : 2),
                           std::max(get_headroom(expected_bytes), margin / 4));
    break;
  case write_kind::drains:
  case write_kind::deletes:
    return INT64_MAX;
  }
  return usage_.logged_bytes + spare_bytes / 2;
}

std::int64_t disk_budget::get_next_update_bytes() const {
  const std::int64_t margin = get_margin();
  const std::int64_t spare_bytes = usage_.available_bytes - get_required_bytes();
  return usage_.logged_bytes + std::clamp(spare_bytes / 4, margin / 32, margin / 2);
}

std::int64_t disk_budget::choose_segment_bytes(std::int64_t preferred_bytes,
                                               bool is_required) const {
  const auto smallest_bytes = static_cast<std::int64_t>(get_smallest_segment_bytes(settings_));
  const std::int64_t headroom = get_headroom(estimate_max_snapshot_bytes());
  const bool can_compact =
      is_saving_ || (usage_.closed_segment_bytes > 0 && !last_snapshot_failed_);
  // If the data is too large for a snapshot, a small one must still fit once keys are deleted.
  const std::int64_t usable_bytes = can_compact ? headroom : usage_.available_bytes;
  if (!is_required && usable_bytes < smallest_bytes + smallest_bytes / 2)
    return 0;
  constexpr auto block = static_cast<std::int64_t>(block_bytes);
  return std::max(smallest_bytes,
                  std::min(preferred_bytes, headroom / segments_per_headroom / block * block));
}

std::int64_t disk_budget::choose_reserve_bytes(std::int64_t current_bytes) const {
  const std::int64_t margin = get_margin();
  const std::int64_t needed_bytes =
      usage_.available_bytes - get_headroom(estimate_snapshot_bytes()) + margin;
  // Some space stays free for the file system's metadata.
  const std::int64_t max_bytes = usage_.available_bytes - min_margin_bytes / 2;
  // Between these bounds the file is left alone, so that it is seldom resized.
  if (current_bytes >= std::min(needed_bytes + margin / 2, max_bytes) &&
      current_bytes <= 2 * (needed_bytes + margin))
    return current_bytes;
  constexpr auto block = static_cast<std::int64_t>(block_bytes);
  return std::max<std::int64_t>(std::min(needed_bytes + margin, max_bytes), 0) / block * block;
}

} // namespace troupe
