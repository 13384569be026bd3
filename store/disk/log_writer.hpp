#pragma once

#include "store/base/duration_histogram.hpp"
#include "store/base/random.hpp"
#include "store/disk/durability.hpp"
#include "store/disk/scheduler.hpp"
#include "store/disk/segment.hpp"

#include <deque>
#include <optional>

namespace troupe {

/// The end of the log, as found by recovery.
struct log_end {
  segment current;
  std::uint64_t offset = block_bytes;
  log_position position = 0;
  /// An empty segment that follows `current`.
  std::optional<segment> spare;
  /// Whether the log or the snapshot shows that the last record was synced.
  bool is_sync_recorded = true;
};

/// Writes the journal's records to the write-ahead log with group commit: the records that commands
/// produce during one write form the next batch.
///
/// Invariant: a batch starts inside its segment's preallocated range, so truncation is detectable.
/// Invariant: the first batch after a sync starts a new block, so a torn write harms no synced
/// data.
class log_writer {
public:
  class listener {
  public:
    virtual ~listener() = default;
    /// `batch` has been sealed and is about to be written.
    virtual void on_sealing(const log_batch& batch) = 0;
    /// All complete records are sealed, so a snapshot can start at `get_location()`.
    virtual void on_sealed() = 0;
    /// The committed or synced position has advanced, or `get_last_error()` has changed.
    virtual void on_log_progress() = 0;
    /// The size for the next segment, or zero to defer it. If `is_required`, records are waiting.
    virtual std::uint64_t choose_segment_bytes(std::uint64_t preferred_bytes, bool is_required) = 0;
    /// The contents of the log are unknown. No further record is committed.
    virtual void on_log_failure(const error& reason) = 0;
    /// The segment `name` was removed while it was being written. Nothing more is ever committed.
    virtual void on_file_removed(const std::string& name) = 0;
  };

  log_writer(disk& directory, scheduler& io, const durability& settings, random_source& random,
             listener& owner, log_end end);

  journal& get_journal() { return journal_; }

  /// Starts any sync, write or segment allocation that is required and possible.
  void flush();
  /// Queues a batch that the journal has adopted. It keeps its own header.
  void enqueue(log_batch batch);
  /// Queues an empty batch, whose header records that all earlier records are synced.
  void enqueue_sync_marker() { enqueue({.first = journal_.sealed() + 1}); }
  /// Requests a sync up to `position`, regardless of the sync policy.
  void request_sync(log_position position);
  /// Call once a second.
  void tick();
  /// Repeats a write or a segment allocation that failed for lack of space.
  void retry_allocation();

  /// Fails if a record of about `bytes` might not fit. Deletions may use the reserved bytes.
  std::expected<void, error> check_capacity(std::size_t bytes, bool is_deletion) {
    const std::size_t required_bytes =
        journal_.unsealed_bytes() + bytes + get_reserved_bytes(is_deletion);
    return required_bytes <= free_bytes_ ? std::expected<void, error>{}
                                         : check_disk_space(required_bytes);
  }

  std::size_t backlog_bytes() const { return journal_.unsealed_bytes() + unwritten_bytes_; }
  /// The total size of all records since the log was opened, written or not.
  std::int64_t get_logged_bytes() const {
    return static_cast<std::int64_t>(enqueued_bytes_ + journal_.unsealed_bytes());
  }
  /// The total size of the segments that were closed since the log was opened.
  std::uint64_t get_closed_bytes() const { return closed_bytes_; }
  /// Increases whenever a segment is closed, or an attempt to create one ends.
  std::uint64_t get_segment_change_count() const { return segment_change_count_; }
  /// Whether the prepared segments have space for only a few more writes.
  bool is_nearly_exhausted() const;
  bool is_preparing_segment() const { return is_preparing_; }
  bool is_writing() const { return pending_write_ || !queued_.empty(); }
  /// Whether no write, sync or segment allocation is in progress.
  bool is_idle() const { return !is_writing() && !is_syncing_ && !is_preparing_; }
  log_position get_synced_position() const { return synced_; }
  /// The duration of each sync.
  const duration_histogram& sync_times() const { return sync_times_; }
  /// The location after the last sealed batch.
  log_location get_location() const { return {journal_.sealed(), current_.sequence(), offset_}; }
  /// How much of its segments the log has used up since it was opened.
  std::uint64_t used_bytes() const { return used_bytes_; }
  /// Whether records are waiting for free disk space.
  bool is_stalled() const {
    return !is_syncing_ && (is_write_stalled_ || (has_spare_failed_ && !pending_write_));
  }
  /// Closes a stalled log: syncs what was written, and discards the rest.
  void close_stalled(scheduler::completion on_complete);
  /// Writes and commits nothing more.
  void stop() { is_stopped_ = true; }
  /// The error that prevents the log from growing, if any.
  const std::optional<std::string>& get_last_error() const { return last_error_; }

private:
  /// Consecutive batches that share one sync.
  struct pending_write {
    std::vector<log_batch> batches;
    log_position synced_before = 0;
    std::uint64_t offset = 0;
    /// The preceding segment, if it still needs a sync.
    std::shared_ptr<file> previous;
    std::chrono::microseconds sync_time{};
    bool is_segment_linked = true;
  };

  std::size_t get_reserved_bytes(bool is_deletion) const {
    return 2 * block_bytes + (is_deletion ? 0 : settings_.min_segment_bytes / 16);
  }
  std::expected<void, error> check_disk_space(std::size_t required_bytes);
  void update_free_bytes();
  bool prepare_write();
  void submit_write();
  void start_sync();
  void request_spare(std::uint64_t preferred_bytes);
  void prepare_spare(std::uint64_t bytes);
  void fail(const error& reason);

  disk& data_directory_;
  scheduler& io_;
  const durability& settings_;
  random_source& random_;
  listener& listener_;
  journal journal_;
  segment current_;
  std::uint64_t offset_;
  std::optional<segment> spare_;
  std::deque<log_batch> queued_;
  std::optional<pending_write> pending_write_;
  std::size_t unwritten_bytes_ = 0; // In `queued_` and `pending_write_`.
  log_position synced_;
  /// The highest `batch_header::synced` in the log. Corruption after it looks like a torn write.
  log_position recorded_sync_;
  log_position position_at_last_tick_;
  log_position requested_sync_position_ = 0;
  std::uint64_t free_bytes_ = 0; // The largest batch that the prepared segments can hold.
  std::uint64_t used_bytes_ = 0;
  std::uint64_t enqueued_bytes_ = 0;
  std::uint64_t closed_bytes_ = 0;
  std::uint64_t segment_change_count_ = 0;
  std::uint64_t recent_sync_count_ = UINT32_MAX; // Since the last segment was prepared.
  std::optional<std::string> last_error_;
  duration_histogram sync_times_;
  bool needs_new_block_ = true;
  bool is_syncing_ = false;
  bool is_preparing_ = false;
  bool has_spare_failed_ = false;
  bool is_write_stalled_ = false;
  bool is_stopped_ = false;
};

} // namespace troupe
