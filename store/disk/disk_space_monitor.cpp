#include "store/disk/disk_space_monitor.hpp"

namespace troupe {

std::expected<void, error> disk_space_monitor::start() {
  TRY(context_.directory.load_reserve_size());
  closed_bytes_at_open_ = 0;
  reclaimed_segment_bytes_ = 0;
  for (const std::uint64_t sequence : find_segment_numbers(TRY(context_.directory.list())))
    if (sequence < context_.log->get_location().segment)
      closed_bytes_at_open_ += TRY(TRY(context_.directory.open(segment_name(sequence)))->size());
  budget_.reset(measure_usage(), static_cast<std::int64_t>(context_.recovered.log_bytes));
  update_budget();
  return {};
}

void disk_space_monitor::tick() {
  budget_.count_tick();
  update_budget();
}

void disk_space_monitor::record_snapshot_start() {
  usage_at_snapshot_start_ = context_.log ? measure_usage() : disk_usage{};
}

bool disk_space_monitor::choose_segment_retention(log_position position) {
  retains_segments_ = context_.log && !context_.is_saving_after_removal &&
                      has_space_for_retention() && replication_.get_sent_position() < position;
  if (!retains_segments_)
    clear_retention();
  return retains_segments_;
}

void disk_space_monitor::record_snapshot_end(const snapshot_writer& writer, bool is_published) {
  if (is_published) {
    const auto obsolete_bytes =
        static_cast<std::uint64_t>(usage_at_snapshot_start_.closed_segment_bytes);
    reclaimed_segment_bytes_ += obsolete_bytes;
    if (retains_segments_)
      retention_.add(writer.get_location(), obsolete_bytes);
  }
  if (!context_.log || context_.is_closing() || context_.is_saving_after_removal)
    return;
  budget_.record_snapshot(usage_at_snapshot_start_,
                          static_cast<std::int64_t>(writer.get_file_bytes()), !writer.get_error());
  update_budget();
  context_.log->retry_allocation();
}

disk_usage disk_space_monitor::measure_usage() {
  const snapshot_writer* writer = snapshots_.get_writer();
  // During a commit it is unknown which files have been removed, so the last value is reused.
  const bool is_committing =
      writer != nullptr && writer->get_stage() == snapshot_writer::stage::committing;
  return {.available_bytes = is_committing
                                 ? budget_.get_usage().available_bytes
                                 : static_cast<std::int64_t>(
                                       context_.directory.get_free_bytes() +
                                       (writer != nullptr ? writer->get_written_bytes() : 0)),
          .closed_segment_bytes = static_cast<std::int64_t>(
              closed_bytes_at_open_ + context_.log->get_closed_bytes() - reclaimed_segment_bytes_),
          .snapshot_file_bytes = static_cast<std::int64_t>(snapshots_.get_stats().snapshot_bytes),
          .logged_bytes = context_.log->get_logged_bytes(),
          .memory_bytes = context_.get_data_memory_bytes()};
}

void disk_space_monitor::update_budget() {
  budget_.update(measure_usage(), snapshots_.is_saving());
  measured_segment_changes_ = context_.log->get_segment_change_count();
  if (budget_.needs_compaction() && !context_.is_closing() && !context_.is_marked_clean &&
      !context_.is_replacement_pending) {
    snapshots_.save(nullptr);
    budget_.update(budget_.get_usage(), true);
  }
  unchecked_logged_bytes_ =
      std::min(budget_.get_next_update_bytes(), budget_.get_write_limit(write_kind::grows));
  is_space_short_ = budget_.is_short();
  if (std::exchange(has_reported_full_, budget_.is_full()) != has_reported_full_)
    context_.listener.on_notice(
        has_reported_full_
            ? fmt::format("the disk is full, so writes that add data are refused: {} bytes are "
                          "available, and {} are required to drain and compact the data",
                          budget_.get_usage().available_bytes, budget_.get_required_bytes())
            : "the disk has space for new data again");
  release_retained_segments();
  adjust_reserve();
}

/// Retained segments are not part of the budget, so they are removed well before it rejects a
/// write.
bool disk_space_monitor::has_space_for_retention() const {
  return budget_.get_usage().available_bytes > 2 * budget_.get_required_bytes();
}

void disk_space_monitor::release_retained_segments() {
  // A replica that is further behind than this is slower than the writers.
  constexpr std::uint64_t min_retained_bytes = std::uint64_t{1} << 30;
  constexpr std::uint64_t retained_snapshot_sizes = 4;
  if (retention_.empty())
    return;
  const std::uint64_t max_bytes =
      std::max(min_retained_bytes, retained_snapshot_sizes * snapshots_.get_stats().snapshot_bytes);
  if (const auto sequence = retention_.release(replication_.get_sent_position(),
                                               has_space_for_retention() ? max_bytes : 0))
    context_.io.offload(
        scheduler::io_queue::background,
        [&directory = context_.directory, sequence] {
          return remove_segments_before(directory, *sequence);
        },
        [](const std::expected<void, error>& /*the next snapshot retries*/) {});
}

void disk_space_monitor::update_budget_if_stale() {
  if (context_.log->get_logged_bytes() >= budget_.get_next_update_bytes() ||
      context_.log->get_segment_change_count() != measured_segment_changes_)
    update_budget();
}

void disk_space_monitor::adjust_reserve() {
  if (is_resizing_reserve_ || snapshots_.get_writer() != nullptr || context_.is_closing() ||
      context_.is_marked_clean)
    return;
  const auto current_bytes = static_cast<std::int64_t>(context_.directory.get_reserve_bytes());
  const std::int64_t bytes = budget_.choose_reserve_bytes(current_bytes);
  if (bytes == current_bytes)
    return;
  is_resizing_reserve_ = true;
  // After a failure the reserve is smaller than intended until the next update.
  context_.io.offload(
      scheduler::io_queue::background,
      [&directory = context_.directory, bytes] {
        return directory.resize_reserve(static_cast<std::uint64_t>(bytes));
      },
      [this](const std::expected<void, error>&) { is_resizing_reserve_ = false; });
}

std::expected<void, error> disk_space_monitor::check_budget(std::size_t bytes, write_kind kind) {
  update_budget_if_stale();
  if (context_.log->get_logged_bytes() + static_cast<std::int64_t>(bytes) <=
      budget_.get_write_limit(kind))
    return {};
  budget_.record_rejection();
  return error{errc::disk_full,
               fmt::format("the disk is full, so this write of {} bytes was not made: {} bytes are "
                           "available, and {} are required to drain and compact the data. Consume "
                           "or delete data, or free disk space; writes then resume automatically",
                           bytes, budget_.get_usage().available_bytes,
                           budget_.get_required_bytes())};
}

bool disk_space_monitor::is_space_pending() const {
  if (!context_.log || (context_.log->is_stalled() && context_.log->backlog_bytes() > 0))
    return false;
  if (snapshots_.is_saving() && budget_.is_awaiting_compaction())
    return true;
  return context_.log->is_nearly_exhausted() &&
         (snapshots_.is_saving() || context_.log->is_preparing_segment());
}

bool disk_space_monitor::is_disk_full() const {
  return context_.log && (budget_.is_full() || context_.log->get_last_error());
}

std::uint64_t disk_space_monitor::choose_segment_bytes(std::uint64_t preferred_bytes,
                                                       bool is_required) {
  update_budget_if_stale();
  return static_cast<std::uint64_t>(
      budget_.choose_segment_bytes(static_cast<std::int64_t>(preferred_bytes), is_required));
}

} // namespace troupe
