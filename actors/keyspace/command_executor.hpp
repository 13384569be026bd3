#pragma once

#include "actors/keyspace/command_context.hpp"
#include "actors/keyspace/key_state.hpp"
#include "actors/runtime/reentrancy_guard.hpp"

namespace troupe {

/// Runs commands and timer callbacks, one at a time, and restarts the actor of one that throws.
///
/// Invariant: an invocation that throws has changed nothing, or else the process stops.
class command_executor {
public:
  command_executor(keyspace_directory& keyspace, actor_keyspace& modules,
                   const reentrancy_guard& guard)
      : keyspace_(keyspace), modules_(modules), guard_(guard) {}

  /// Runs an admitted request as one log record, then serves the waiters that it has made ready.
  void execute(const command_entry& spec, arguments args, session& caller, reply_sink& reply);
  /// Runs a request inside another, such as EXEC. Nothing blocks and no waiter is served.
  void execute_nested(const command_entry& spec, arguments args, session& caller,
                      reply_sink& reply);
  /// Admits and runs a blocked request that a key is now ready for.
  void execute_unblocked(const command_entry& spec, arguments args, session& caller);
  /// Runs work that no command asked for, as one log record. `actor` is null if it spans keys.
  void run_timer_callback(key_state* actor, absl::FunctionRef<void()> callback);
  /// Replies with an error, and counts it.
  void reply_error(reply_sink& reply, const error& reason);

  /// The actor that is restarted if the running invocation throws. Null for the key opened last.
  actor_state* get_current_actor() const { return current_actor_; }
  void set_current_actor(actor_state* actor) { current_actor_ = actor; }
  /// Of the running command's connection, or 0.
  std::uint64_t get_client_id() const { return client_id_; }
  /// From here on the running invocation cannot be rolled back.
  void mark_state_modified() { ++mutation_count_; }

private:
  enum class invocation_kind : std::uint8_t { direct, unblocked, nested };

  template <invocation_kind Kind>
  void invoke(const command_entry& spec, arguments args, session& caller, reply_sink& reply);
  template <invocation_kind Kind>
  std::expected<void, error> call_handler(command_context& context);
  void record_read_dependencies(const command_context& context);
  error restart_failed_actor(const command_context& context, std::string_view reason);

  keyspace_directory& keyspace_;
  actor_keyspace& modules_;
  const reentrancy_guard& guard_;
  std::uint64_t mutation_count_ = 0;
  actor_state* current_actor_ = nullptr;
  std::uint64_t client_id_ = 0;
};

} // namespace troupe
