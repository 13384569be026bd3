#pragma once

#include "actors/blocking/wait_queues.hpp"
#include "actors/keyspace/keyspace_directory.hpp"
#include "broker/access/access_control.hpp"
#include "broker/session/publication_encoder.hpp"

namespace troupe {

class client_eviction;
class client_registry;
class client_scheduler;

/// The dependencies that all clients share, held once because there may be 65,000 clients.
struct client_environment {
  const options& settings;
  keyspace_directory& keyspace;
  wait_queues& waits;
  const access_control& access;
  client_registry& registry;
  client_scheduler& scheduler;
  client_eviction& eviction;
  publication_encoder encoder;
};

} // namespace troupe
