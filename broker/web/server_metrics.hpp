#pragma once

#include "broker/web/exposition.hpp"

#include <vector>

namespace troupe {

class actor_keyspace;
struct server_services;

/// The part of a scrape that does not depend on the user's key permissions.
struct server_metrics {
  exposition page;
  /// The databases whose queues are to be read, in ascending order.
  std::vector<std::uint32_t> queue_databases;
};

/// Collects the metrics that are declared with INFO's fields. Call on the keyspace thread.
server_metrics collect_server_metrics(const server_services& services, actor_keyspace& modules);

} // namespace troupe
