#pragma once

#include "actors/handles/actor_sessions.hpp"
#include "actors/keyspace/keyspace_directory.hpp"

namespace troupe {

/// Decodes the messages that messages.hpp defines, and answers them.
class message_dispatcher final : private actor_message_handler {
public:
  message_dispatcher(keyspace_directory& keyspace, channel_actors& channels,
                     actor_sessions& sessions);

private:
  void receive(lightweight_actor& self, const actor_state* member,
               caf::mailbox_element& message) override;
  void receive_at_directory(lightweight_actor& self, const caf::mailbox_element& message);
  void run_command(lightweight_actor& self, const caf::mailbox_element& message, std::uint32_t db,
                   const actor_state* member, std::span<const std::string> args);
  void subscribe(lightweight_actor& self, const caf::mailbox_element& message,
                 const std::string& name);
  /// Activates a key whose handle is requested. Null if it has no actor, active or passivated.
  key_state* activate_key(std::uint32_t db, std::string_view name);
  void reply_handle(lightweight_actor& self, const caf::mailbox_element& message,
                    const actor_state* state);

  keyspace_directory& keyspace_;
  channel_actors& channels_;
  actor_sessions& sessions_;
};

} // namespace troupe
