#pragma once

#include "store/disk/directory_monitor.hpp"
#include "store/disk/disk_space_monitor.hpp"
#include "store/disk/manifest.hpp"
#include "store/disk/replicated_log.hpp"
#include "store/disk/snapshot_manager.hpp"

namespace troupe {

/// Loads a dataset, connects the components that keep it on disk, and closes them cleanly. It runs
/// on the keyspace thread and does its I/O through a `scheduler`.
class persistence final : private log_writer::listener,
                          private directory_monitor::listener,
                          private snapshot_manager::listener {
public:
  /// A leader's snapshot that replaces the data, in memory and on disk.
  struct replacement {
    /// Complete and synced.
    std::shared_ptr<snapshot_file> snapshot;
    /// Must empty the dataset. From then on the data counts as loading.
    std::move_only_function<void()> clear_data;
    /// Must call `load_step` until it returns true.
    std::move_only_function<void()> reload;
  };

  /// `settings` may change at any time, except for `keep_log`.
  persistence(dataset& data, disk& directory, scheduler& io, const clock& time,
              const durability& settings, persistence_listener& owner);
  ~persistence() override;

  /// Loads a bounded amount, and returns whether loading is complete.
  std::expected<bool, error> load_step();
  /// Null once loading is complete.
  const recovery* get_recovery() const { return recovery_.get(); }
  /// Whether loading is complete and no replacement is pending.
  bool is_loaded() const { return !recovery_ && !replacement_; }
  /// Whether loading found no data, in a directory that the server will write to.
  bool is_directory_new() const { return is_directory_new_; }
  bool is_restored_from_backup() const { return context_.recovered.is_backup; }
  std::uint64_t get_store_id() const { return *context_.recovered.store_id; }

  /// Replaces the data once the disk is idle. A crash leaves either the old data or the new.
  void replace_data(replacement next);
  std::uint64_t get_replacement_count() const { return replacement_count_; }

  /// Schedules a flush if there are complete records. Call after commands have run.
  void schedule_flush_if_needed() {
    if (const journal* log = context_.data.context().log;
        log != nullptr && log->sealable_bytes() > 0)
      schedule_flush();
  }
  /// Call once a second.
  void tick();
  /// Requests a sync of the log up to `position`, regardless of the sync policy.
  void request_sync(log_position position);
  /// Flushes the log during a long-running command. Returns whether no more can be synced.
  bool flush_complete_records(bool sync);

  /// Fails, before a write runs, if the disk has no space for about `bytes` of this `kind`.
  std::expected<void, error> check_write_allowed(std::size_t bytes, write_kind kind) {
    if (!context_.log)
      return {};
    if (space_.needs_budget_check(context_.log->get_logged_bytes() +
                                  static_cast<std::int64_t>(bytes))) [[unlikely]]
      TRY(space_.check_budget(bytes, kind));
    return context_.log->check_capacity(bytes, kind == write_kind::deletes);
  }
  /// Whether writers must wait for the disk to catch up, or for a compaction to free space.
  bool needs_backpressure() const {
    const log_writer* log = context_.log.get();
    const snapshot_writer* snapshot = snapshots_.get_writer();
    const std::size_t max_bytes = context_.settings.max_backlog_bytes;
    return (log != nullptr && log->backlog_bytes() >= max_bytes && !log->get_last_error()) ||
           (snapshot != nullptr && snapshot->backlog_bytes() >= max_bytes) ||
           space_.is_waiting_for_space() || context_.is_saving_after_removal;
  }

  /// Makes all changes durable, marks the log as cleanly closed, and calls `on_closed`. No change
  /// may follow. If `on_closed` receives a snapshot's error, nothing was closed.
  void close(bool with_snapshot, scheduler::completion on_closed);
  bool is_closing() const { return context_.is_closing(); }

  snapshot_manager& get_snapshots() { return snapshots_; }
  const snapshot_manager& get_snapshots() const { return snapshots_; }
  replicated_log& get_replicated_log() { return replicated_log_; }
  const replicated_log& get_replicated_log() const { return replicated_log_; }
  const disk_space_monitor& get_space_monitor() const { return space_; }
  /// The data directory. Writes through it can use the reserve.
  disk& get_disk() { return context_.directory; }
  scheduler& get_scheduler() { return context_.io; }

  /// See `replicated_log::get_or_create_journal`.
  journal& get_or_create_journal() { return replicated_log_.get_or_create_journal(); }
  /// Null without a log.
  const log_writer* get_log_writer() const { return context_.log.get(); }
  log_position get_synced_position() const {
    return context_.log ? context_.log->get_synced_position() : 0;
  }
  std::size_t get_log_backlog_bytes() const {
    return context_.log ? context_.log->backlog_bytes() : 0;
  }
  /// The size of the log since the last snapshot.
  std::uint64_t get_log_bytes() const { return schedule_.get_log_bytes(); }

private:
  void on_sealing(const log_batch& batch) override { replicated_log_.on_batch(batch); }
  void on_sealed() override { snapshots_.start_if_requested(); }
  void on_log_progress() override;
  std::uint64_t choose_segment_bytes(std::uint64_t preferred_bytes, bool is_required) override {
    return space_.choose_segment_bytes(preferred_bytes, is_required);
  }
  void on_log_failure(const error& reason) override;

  void on_directory_moved() override;
  void on_file_removed(const std::string& name) override;

  void schedule_flush() override;
  void on_snapshot_starting() override { space_.record_snapshot_start(); }
  bool choose_segment_retention(log_position position) override {
    return space_.choose_segment_retention(position);
  }
  void on_snapshot_ended(const snapshot_writer& writer, bool is_published) override {
    space_.record_snapshot_end(writer, is_published);
  }
  void on_snapshot_idle() override;

  std::expected<void, error> prepare_directory();
  std::expected<void, error> open_log();
  void replace_if_idle();
  void save_emergency_snapshot();
  void continue_closing();

  persistence_context context_;
  std::unique_ptr<recovery> recovery_;
  replicated_log replicated_log_;
  snapshot_schedule schedule_;
  snapshot_manager snapshots_;
  disk_space_monitor space_;
  directory_monitor directory_monitor_;
  std::optional<replacement> replacement_;
  std::uint64_t replacement_count_ = 0;
  /// The file whose removal started the emergency snapshot.
  std::string removed_file_name_;
  /// The removal may be part of a recursive one, which would remove an immediate snapshot too.
  int emergency_delay_ticks_ = 2;
  bool is_flush_scheduled_ = false;
  bool has_log_error_ = false;
  bool is_directory_new_ = false;
  bool has_aborted_snapshot_ = false;
};

} // namespace troupe
