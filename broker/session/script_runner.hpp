#pragma once

#include "actors/keyspace/command_context.hpp"
#include "broker/session/admission_pipeline.hpp"
#include "broker/session/busy_script_poller.hpp"
#include "broker/session/monitor_feed.hpp"
#include "scripting/function_set.hpp"
#include "scripting/script_cache.hpp"
#include "store/command/command_table.hpp"

namespace troupe {

struct running_script {
  command_context& context;
  const callable& script;
  bool read_only;
  /// Zero until it has run for `busy-reply-threshold`.
  std::chrono::milliseconds elapsed{};
  bool has_written = false;
  bool killed = false;
};

/// The server's scripts and functions, and the one that is running.
///
/// A script is one invocation, and so one log record. No other command changes data meanwhile.
class script_runner final : private script_host {
public:
  script_runner(const options& settings, keyspace_directory& keyspace,
                admission_pipeline& admission, monitor_feed& monitors, busy_script_poller& poller,
                const server_state& state, std::uint64_t seed);

  /// Runs a script for a command such as EVAL, whose argument 2 is the number of keys.
  std::expected<void, error> run(command_context& context, const callable& script);
  /// Null if none is running.
  running_script* get_running_script() { return running_ ? &*running_ : nullptr; }
  /// `spec`, as a read if the request runs a script that declares `no-writes`.
  command_spec get_effective_spec(const command_spec& spec, arguments args);
  /// For FUNCTION KILL if `function`, and otherwise for SCRIPT KILL.
  std::expected<void, error> kill(bool function);
  error make_busy_error() const;

  sandbox& lua() { return lua_; }
  script_cache& cache() { return cache_; }
  /// The stored libraries, which are compiled when they are first needed.
  const function_set& functions();
  /// Stores what differs, in the running command's log record.
  void replace_functions(function_set changed);
  /// The stored libraries have changed by other means, as on a replica.
  void invalidate_functions() { functions_.reset(); }

private:
  void call(arguments args, reply_sink& reply) override;
  std::expected<bool, error> is_permitted(arguments args) const override;
  std::expected<void, error> check_interrupt(std::chrono::milliseconds elapsed) override;

  bool declares_no_writes(const command_spec& spec, arguments args);

  const options& settings_;
  keyspace_directory& keyspace_;
  admission_pipeline& admission_;
  monitor_feed& monitors_;
  busy_script_poller& poller_;
  const server_state& state_;
  sandbox lua_;
  script_cache cache_{lua_};
  std::optional<function_set> functions_;
  std::optional<running_script> running_;
};

} // namespace troupe
