#pragma once

#include "actors/keyspace/command_admission.hpp"
#include "actors/keyspace/command_executor.hpp"
#include "actors/keyspace/command_timer.hpp"
#include "actors/keyspace/commit_waiters.hpp"
#include "actors/keyspace/failure_tracker.hpp"
#include "actors/keyspace/key_actors.hpp"
#include "actors/keyspace/key_change_notifier.hpp"
#include "actors/keyspace/key_watches.hpp"
#include "actors/keyspace/keyspace_module.hpp"
#include "actors/keyspace/maintenance_scheduler.hpp"
#include "actors/keyspace/resource_limits.hpp"
#include "actors/keyspace/supervisor.hpp"
#include "actors/keyspace/timekeeper.hpp"
#include "actors/metrics/latency_monitor.hpp"
#include "actors/metrics/statistics.hpp"
#include "store/keys/dataset.hpp"

#include <vector>

namespace troupe {

class persistence;

/// Why the data must not change by itself. Several reasons can apply at once.
enum class pause_reason : std::uint8_t { client_pause = 1, shutdown = 2, promotion = 4 };

/// The keyspace directory: owns the data and supervises its actors. They run one at a time on one
/// thread, so commands on many keys are atomic without locks.
///
/// A caller runs a batch: `refresh_time`, `executor().execute` for each command, `finish_work`.
class keyspace_directory {
public:
  struct settings {
    std::uint32_t databases = 16;
    bool passivate = true;
    std::uint64_t seed = 0;
  };

  /// `owner` is only passed on to handlers, in `command_context::modules`.
  keyspace_directory(actor_keyspace& owner, event_loop& loop, const clock& time,
                     const command_table& table, settings config);
  ~keyspace_directory();

  void refresh_time() { timekeeper_.refresh(timer_.mark()); }
  /// The time of the last `refresh_time`.
  instant get_batch_time() const { return timekeeper_.get_last_refresh(); }
  /// Ends a batch: serves waiters, ends the log record, and schedules I/O and maintenance.
  void finish_work() { finish_task_.run(); }
  /// The log is committed further, or a snapshot has made progress.
  void on_disk_progress();
  /// Runs all that is due by the clock, however long it takes.
  void catch_up();

  /// Between these two, commands that need data must not run, and nothing expires.
  void begin_loading() { is_loading_ = true; }
  void end_loading(persistence& storage);
  bool is_loading() const { return is_loading_; }
  /// While paused, the data does not change by itself, and blocked or embedded writes wait. The
  /// caller holds back all other writes, must not be inside a script or transaction, and calls
  /// `finish_work`.
  void set_paused(pause_reason reason, bool is_paused);

  void flush(database& db, bool keep_queues);
  void swap(database& first, database& second);
  /// Ends a session's wait, watches and subscriptions.
  void remove_session(session& caller);
  /// See `keyspace_module::release_memory`.
  bool release_module_memory(std::int64_t bytes);

  std::uint32_t database_count() const { return data_.database_count(); }
  database& db(std::uint32_t index) const { return data_.db(index); }
  dataset& data() { return data_; }
  store_context& context() { return data_.context(); }
  const clock& time() const { return clock_; }
  const command_table& commands() const { return table_; }
  /// Null until the data is loaded.
  persistence* get_persistence() const { return persistence_; }

  // Its parts.
  command_executor& executor() { return executor_; }
  resource_limits& limits() { return limits_; }
  key_actors& keys() { return keys_; }
  key_watches& watches() { return watches_; }
  key_change_notifier& changes() { return changes_; }
  commit_waiters& commits() { return commits_; }
  supervisor& actors() { return supervisor_; }
  failure_tracker& failures() { return failures_; }
  maintenance_scheduler& maintenance() { return maintenance_; }
  timekeeper& get_timekeeper() { return timekeeper_; }
  timer_queue& timers() { return timers_; }
  command_timer& timer() { return timer_; }
  statistics& stats() { return stats_; }
  latency_monitor& latency() { return latency_; }

  std::vector<keyspace_module*> modules;
  /// Null in a keyspace without a server.
  command_admission* admission = nullptr;

private:
  void finish_batch();

  const clock& clock_;
  const command_table& table_;
  statistics stats_;
  command_timer timer_{clock_, stats_};
  command_executor executor_;
  key_change_notifier changes_{*this};
  dataset data_;
  timekeeper timekeeper_{clock_, data_.context()};
  resource_limits limits_{*this, data_.context()};
  commit_waiters commits_{data_.context()};
  timer_queue timers_;
  supervisor supervisor_;
  key_actors keys_;
  key_watches watches_{keys_, data_.context()};
  failure_tracker failures_{clock_, keys_, stats_};
  maintenance_scheduler maintenance_;
  latency_monitor latency_{clock_};
  guarded_task finish_task_;
  persistence* persistence_ = nullptr;
  std::uint8_t pause_reasons_ = 0;
  bool is_loading_ = false;
};

} // namespace troupe
