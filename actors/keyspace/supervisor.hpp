#pragma once

#include "actors/keyspace/actor_state.hpp"
#include "actors/runtime/event_loop.hpp"

namespace caf {
class actor;
class mailbox_element;
} // namespace caf

namespace troupe {

class failure_tracker;
class lightweight_actor;

/// Handles the CAF messages that the actors of the keyspace receive.
class actor_message_handler {
public:
  virtual ~actor_message_handler() = default;

  /// `member` is the state of the actor `self`, or null if that is the directory's own.
  virtual void receive(lightweight_actor& self, const actor_state* member,
                       caf::mailbox_element& message) = 0;
};

/// The directory's CAF side: its own actor, which spawns, monitors, restarts and stops the actors
/// of keys and channels. Every actor's end reaches it as a `down_msg`.
class supervisor {
public:
  supervisor(failure_tracker& failures, event_loop& loop);
  ~supervisor();

  /// The directory's handle, for any thread. handles/messages.hpp lists what it accepts.
  caf::actor handle() const;

  /// Starts an actor that owns `state`.
  void spawn(std::unique_ptr<actor_state> state);
  /// Ends an actor normally, which destroys its state.
  void stop(actor_state& state);
  /// Ends an actor with an error. When this returns, a new one has taken over its state.
  void crash(actor_state& state, std::string_view reason);

  static caf::actor get_handle(const actor_state& state);
  static std::uint64_t get_actor_id(const actor_state& state);
  /// Whether its handle has an owner other than the directory.
  static bool has_external_handle(const actor_state& state);

  actor_message_handler* message_handler = nullptr;

private:
  class directory_actor;
  class member_actor;

  directory_actor& self() const;

  failure_tracker& failures_;
  caf::actor_control_block* self_;
};

} // namespace troupe
