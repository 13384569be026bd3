#pragma once

#include "actors/blocking/wait_queues.hpp"
#include "actors/handles/message_dispatcher.hpp"
#include "actors/pubsub/channel_actors.hpp"
#include "actors/pubsub/key_events.hpp"
#include "actors/queues/job_maintenance.hpp"
#include "actors/queues/queue_actors.hpp"

namespace troupe {

struct server_services;

/// Composes this layer: the keyspace directory and the modules that are built on it.
class actor_keyspace {
public:
  actor_keyspace(event_loop& loop, const clock& time, const command_table& table,
                 keyspace_directory::settings config)
      : directory(*this, loop, time, table, config) {
    directory.modules = {&waits, &channels, &events, &queues, &job_history, &sessions};
  }

  keyspace_directory directory;
  wait_queues waits{directory};
  channel_actors channels{directory};
  key_events events{directory.context(), channels};
  queue_actors queues{directory, channels};
  job_maintenance job_history{directory, queues};
  actor_sessions sessions{directory, channels};
  message_dispatcher messages{directory, channels, sessions};
  /// For commands with `flag::connection`. Null in a keyspace without a server.
  const server_services* server = nullptr;
};

} // namespace troupe
