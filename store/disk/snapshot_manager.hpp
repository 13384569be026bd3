#pragma once

#include "store/disk/snapshot_schedule.hpp"
#include "store/disk/snapshot_writer.hpp"

namespace troupe {

/// Queues snapshot requests and runs one `snapshot_writer` at a time.
///
/// Invariant: unless the log is stopped, a snapshot is published or exported only after the log is
/// synced up to its position.
class snapshot_manager {
public:
  class listener {
  public:
    virtual ~listener() = default;
    /// Must schedule a log flush, which calls `start_if_requested` when all records are sealed.
    virtual void schedule_flush() = 0;
    virtual void on_snapshot_starting() = 0;
    /// Returns whether to retain the segments that the snapshot at `position` makes obsolete.
    virtual bool choose_segment_retention(log_position position) = 0;
    /// Called before the callbacks of `save`.
    virtual void on_snapshot_ended(const snapshot_writer& writer, bool is_published) = 0;
    /// Called after the callbacks of `save`.
    virtual void on_snapshot_idle() = 0;
  };

  using export_callback = std::move_only_function<void(std::expected<batch_reader, error>)>;

  snapshot_manager(persistence_context& context, snapshot_schedule& schedule, listener& owner)
      : context_(context), schedule_(schedule), listener_(owner) {}

  /// Requests a snapshot that includes all changes so far. It starts after any running one.
  /// `on_complete` may be null.
  void save(scheduler::completion on_complete);
  /// Like `save`, and opens the file for a replica. A non-persistent server then removes it.
  void export_snapshot(export_callback on_complete);
  /// Creates the file for a leader's snapshot at `position`, and passes the result to `on_created`.
  std::shared_ptr<snapshot_file> receive_snapshot(log_position position,
                                                  scheduler::completion on_created);

  /// Calls `save` if the schedule requires it and no other snapshot or replacement is pending.
  void save_if_due();
  /// Call only when every complete record is sealed.
  void start_if_requested();
  /// Commits or ends the running snapshot if it is ready. Requires `get_writer()` to be non-null.
  void advance();
  /// Fails all requests and aborts the running snapshot. Returns whether one was running.
  bool cancel_all();

  /// Whether a snapshot is running or requested.
  bool is_saving() const {
    return writer_ != nullptr || is_save_requested_ || !queued_exports_.empty();
  }
  /// Null if no snapshot is running.
  const snapshot_writer* get_writer() const { return writer_.get(); }
  const snapshot_stats& get_stats() const { return schedule_.get_stats(); }

private:
  file_header make_header(log_location location);
  scheduler::job make_lock_job();
  log_location allocate_location();
  void open_for_export();
  void finish();

  persistence_context& context_;
  snapshot_schedule& schedule_;
  listener& listener_;
  std::unique_ptr<snapshot_writer> writer_;
  std::vector<scheduler::completion> running_saves_;
  std::vector<scheduler::completion> queued_saves_;
  std::vector<export_callback> running_exports_;
  std::vector<export_callback> queued_exports_;
  bool is_save_requested_ = false;
  /// False if the running snapshot is only for export.
  bool should_publish_ = true;
};

} // namespace troupe
