#pragma once

#include "store/disk/log_writer.hpp"
#include "store/disk/recovery.hpp"
#include "store/disk/reserved_disk.hpp"

#include <algorithm>

namespace troupe {

/// Receives the events of `persistence` on the keyspace thread.
class persistence_listener {
public:
  virtual ~persistence_listener() = default;
  /// The commit position has advanced, or write backpressure may have ended.
  virtual void on_progress() = 0;
  /// `replicated_log::limit_commits` has advanced the commit position.
  virtual void on_commit_limit_raised() {}
  /// `text` is a message for the server log.
  virtual void on_notice(std::string_view text) = 0;
  /// No further write can be acknowledged, so the server must stop.
  virtual void on_failure(const error& reason) = 0;
};

/// The dependencies and state that the components of `persistence` share.
struct persistence_context {
  bool is_closing() const { return on_closed != nullptr; }
  /// Whether the settings enable the log or periodic snapshots.
  bool is_persistent() const { return settings.keep_log || !settings.save_rules.empty(); }
  /// The part of `get_used_memory` that was allocated since loading began.
  std::int64_t get_data_memory_bytes() const {
    return std::max<std::int64_t>(get_used_memory() - initial_memory_bytes, 0);
  }

  dataset& data;
  reserved_disk directory;
  scheduler& io;
  const durability& settings;
  persistence_listener& listener;
  random_source random;

  recovery::result recovered;
  /// Null while loading, and if `settings.keep_log` is false.
  std::unique_ptr<log_writer> log;
  /// Numbers the records for replication when there is no `log`.
  std::optional<journal> memory_journal;
  /// Whether the directory is locked and its data is this server's. Unset before loading starts.
  std::optional<bool> owns_directory;
  std::int64_t initial_memory_bytes = 0;

  /// Set while `persistence::close` is in progress.
  scheduler::completion on_closed;
  /// The batch that marks a clean shutdown has been enqueued.
  bool is_marked_clean = false;
  /// `persistence::replace_data` is waiting for the disk to become idle.
  bool is_replacement_pending = false;
  /// A required file was removed, so memory has the only copy of the data. The log is stopped, and
  /// the server saves a snapshot and exits.
  bool is_saving_after_removal = false;
};

} // namespace troupe
