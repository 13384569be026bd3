#pragma once

#include "broker/commands/keyspace_dependencies.hpp"
#include "broker/failover/replica_group.hpp"
#include "broker/session/client_registry.hpp"
#include "broker/session/key_tracking.hpp"
#include "broker/session/script_runner.hpp"
#include "broker/session/slow_log.hpp"
#include "broker/sharding/sharding.hpp"

namespace troupe {

/// The operations on the whole server that commands can ask for.
class server_control {
public:
  virtual ~server_control() = default;

  /// Applies the options that may change at any time.
  virtual void reconfigure(options changed) = 0;
  /// Lets no more writes run, makes the earlier ones durable, and stops. By default a last snapshot
  /// is taken if there are save rules and no log. If that fails, the server continues.
  virtual void shut_down(std::optional<bool> with_snapshot,
                         std::move_only_function<void(const error&)> on_failure) = 0;
};

/// The components that the composition root offers to command handlers.
struct server_services {
  const options& settings;
  server_control& control;
  const server_state& state;
  keyspace_directory& keyspace;
  access_control& access;
  admission_pipeline& admission;
  client_registry& clients;
  monitor_feed& monitors;
  client_pause& pause;
  key_tracking& tracking;
  slow_log& slow_commands;
  script_runner& scripts;
  persistence& storage;
  replication& replicator;
  listener& acceptors;
  std::deque<io_thread>& io_threads;
  /// Null unless the server was started with --etcd.
  replica_group* group = nullptr;
  /// Null unless the server was started with --cluster-enabled yes.
  sharding* cluster = nullptr;
};

// A handler with `flag::connection` may take these as parameters.

template <>
struct dependency<client> {
  static client& get(const command_context& context) { return *context.caller.get_client(); }
};
template <>
struct dependency<options> {
  static auto& get(const command_context& context) { return context.modules.server->settings; }
};
template <>
struct dependency<server_control> {
  static auto& get(const command_context& context) { return context.modules.server->control; }
};
template <>
struct dependency<server_state> {
  static auto& get(const command_context& context) { return context.modules.server->state; }
};
template <>
struct dependency<access_control> {
  static auto& get(const command_context& context) { return context.modules.server->access; }
};
template <>
struct dependency<admission_pipeline> {
  static auto& get(const command_context& context) { return context.modules.server->admission; }
};
template <>
struct dependency<client_registry> {
  static auto& get(const command_context& context) { return context.modules.server->clients; }
};
template <>
struct dependency<monitor_feed> {
  static auto& get(const command_context& context) { return context.modules.server->monitors; }
};
template <>
struct dependency<client_pause> {
  static auto& get(const command_context& context) { return context.modules.server->pause; }
};
template <>
struct dependency<key_tracking> {
  static auto& get(const command_context& context) { return context.modules.server->tracking; }
};
template <>
struct dependency<slow_log> {
  static auto& get(const command_context& context) { return context.modules.server->slow_commands; }
};
template <>
struct dependency<script_runner> {
  static auto& get(const command_context& context) { return context.modules.server->scripts; }
};
template <>
struct dependency<persistence> {
  static auto& get(const command_context& context) { return context.modules.server->storage; }
};
template <>
struct dependency<replication> {
  static auto& get(const command_context& context) { return context.modules.server->replicator; }
};
template <>
struct dependency<listener> {
  static auto& get(const command_context& context) { return context.modules.server->acceptors; }
};
template <>
struct dependency<std::deque<io_thread>> {
  static auto& get(const command_context& context) { return context.modules.server->io_threads; }
};
template <>
struct dependency<replica_group*> {
  static auto& get(const command_context& context) { return context.modules.server->group; }
};
template <>
struct dependency<sharding*> {
  static auto& get(const command_context& context) { return context.modules.server->cluster; }
};

} // namespace troupe
