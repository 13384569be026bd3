#pragma once

#include "broker/commands/server_services.hpp"

namespace troupe {

/// The components that the replication and cluster reports read.
struct cluster_status_sources {
  /// Implicit, so that a caller can pass its `server_services`.
  cluster_status_sources(const server_services& services)
      : settings(services.settings), keyspace(services.keyspace), storage(services.storage),
        roles(services.replicator), group(services.group), cluster(services.cluster) {}

  const options& settings;
  keyspace_directory& keyspace;
  persistence& storage;
  replication& roles;
  /// Null unless the server is a member of a replica group.
  const replica_group* group;
  /// Null unless the server is in cluster mode.
  const sharding* cluster;
};

template <>
struct dependency<cluster_status_sources> {
  /// The result is const so that it binds to the lvalue references in which `run` forwards it.
  static const cluster_status_sources get(const command_context& context) {
    return *context.modules.server;
  }
};

} // namespace troupe
