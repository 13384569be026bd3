#pragma once

#include "actors/actor_keyspace.hpp"
#include "durability/simulated_scheduler.hpp"
#include "durability/state_dump.hpp"
#include "store/disk/persistence.hpp"

namespace troupe {

/// One command, or several as a transaction, from a client that has sent nothing else.
struct request {
  std::uint32_t db = 0;
  std::vector<test_command> commands;
  std::int64_t time_ms = 0;
};

/// Shared by all keyspaces of a thread, since creating one is slow.
caf::actor_system& get_shared_actor_system();

/// Runs commands as one client of a directory, with no connection.
command_runner make_direct_runner(keyspace_directory& keyspace);

/// The real directory and commands, with no sockets or threads. Values are packed only if tiny.
class simulated_keyspace : protected clock {
public:
  struct result {
    std::vector<std::string> reply;
    bool changed_data = false;
    /// The reply may be sent once the log is committed to here.
    log_position awaited = 0;
  };

  explicit simulated_keyspace(std::uint64_t seed = 0, std::int64_t time_ms = 0);

  /// Returns nothing if the request is rejected: the disk is full, or a transaction exceeds the
  /// memory limit.
  std::optional<result> run(const request& requested);
  /// Includes the deduplication records of ONCE.
  state_dump dump();
  keyspace_directory& keyspace() { return keyspace_; }
  actor_keyspace& get_modules() { return modules_; }

  /// Runs the timers that are due by `time_ms`, such as key expiry.
  void catch_up(std::int64_t time_ms);
  /// Sets how far the wall clock is ahead of the monotonic one. `catch_up` detects the change.
  void set_wall_offset(std::int64_t offset_ms) { wall_offset_ms_ = offset_ms; }

protected:
  instant now() const override { return instant{std::chrono::milliseconds{time_ms_}}; }
  std::chrono::microseconds get_wall_offset() const override {
    return std::chrono::milliseconds{wall_offset_ms_};
  }

  std::int64_t time_ms_;
  std::int64_t wall_offset_ms_ = 0;
  event_loop loop_;
  actor_keyspace modules_;
  keyspace_directory& keyspace_ = modules_.directory;
};

/// Segments of a few blocks and slices of a few keys, so that little data crosses every boundary.
durability make_small_file_settings(sync_policy sync, bool keep_log = true);

/// A keyspace with the real persistence. Destroying it is a crash of the process.
class simulated_node final : public simulated_keyspace, private persistence_listener {
public:
  simulated_node(disk& directory, durability initial_settings, std::uint64_t seed,
                 std::int64_t time_ms);

  std::expected<void, error> load();
  /// Runs the scheduler until it has no tasks.
  void run_until_idle() {
    while (io.step()) {
    }
  }
  bool is_committed(log_position awaited) {
    return awaited == 0 || awaited <= keyspace_.context().log->committed();
  }

  durability settings;
  simulated_scheduler io;
  persistence storage;
  std::string notices;
  /// The log has failed, so a server would have stopped.
  bool failed = false;

private:
  void on_progress() override { keyspace_.on_disk_progress(); }
  void on_notice(std::string_view text) override { notices += text; }
  void on_failure(const error& /*reason*/) override { failed = true; }
};

} // namespace troupe
