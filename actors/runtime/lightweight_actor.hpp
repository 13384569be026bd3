#pragma once

#include "actors/runtime/event_loop.hpp"

#include <caf/actor.hpp>
#include <caf/actor_config.hpp>
#include <caf/actor_system.hpp>
#include <caf/execution_unit.hpp>
#include <caf/mailbox_element.hpp>
#include <caf/make_actor.hpp>
#include <caf/monitorable_actor.hpp>

namespace troupe {

/// A real CAF actor at a tenth of the size of an `event_based_actor`: it has no mailbox, behavior
/// stack or scheduler state, because its loop's queue is its mailbox. Any thread may send to it,
/// request it, monitor it or link to it; it receives on its loop's thread.
///
/// Invariant: it quits before its loop is destroyed.
class lightweight_actor : public caf::monitorable_actor {
public:
  lightweight_actor(caf::actor_config& config, event_loop& loop)
      : monitorable_actor(config), loop_(loop) {}

  using monitorable_actor::enqueue;
  void enqueue(caf::mailbox_element_ptr message, caf::execution_unit* host) override;

  /// Terminates the actor and notifies its monitors. Later requests get an error.
  void quit(caf::error reason);
  bool has_quit() const { return getf(is_cleaned_up_flag); }

  /// Answers a request, or sends to the sender of a plain message.
  void respond(const caf::mailbox_element& request, caf::message answer) {
    respond(request.sender, request.mid, std::move(answer));
  }
  void respond(const caf::strong_actor_ptr& sender, caf::message_id request, caf::message answer);

protected:
  virtual void receive(caf::mailbox_element& message) = 0;
  /// Whether its messages are I/O tasks, which the loop's `reentrancy_guard` does not defer.
  virtual bool receives_io_tasks() const { return false; }
  /// An exit message with an error has arrived.
  virtual void on_exit(const caf::error& reason) { quit(reason); }

  event_loop& loop() const { return loop_; }

private:
  class delivery;

  event_loop& loop_;
};

template <class Actor, class... Arguments>
caf::strong_actor_ptr spawn_lightweight_actor(event_loop& loop, Arguments&&... arguments) {
  caf::actor_system& system = loop.unit().system();
  caf::actor_config config;
  return caf::make_actor<Actor, caf::strong_actor_ptr>(system.next_actor_id(), system.node(),
                                                       &system, config, loop,
                                                       std::forward<Arguments>(arguments)...);
}

} // namespace troupe
