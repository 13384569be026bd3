#pragma once

#include "broker/failover/member_rules.hpp"
#include "broker/session/client_registry.hpp"
#include "broker/session/pending_reply.hpp"
#include "store/command/command.hpp"

namespace troupe {

class replication;

/// CLUSTERDOWN, which makes cluster clients reload the slot map and retry.
error make_leader_change_error();

/// CLUSTERDOWN, from a node that cannot determine the leader.
error make_isolated_node_error();

/// The client-facing rules of a replica group member: which commands run, wait or are rejected, and
/// which connections close when the leader changes.
class group_service {
public:
  group_service(const options& server_settings, keyspace_directory& keyspace,
                client_registry& clients, replication& roles, member_rules& rules,
                const node_id& self, const group_settings& settings);

  bool must_wait(const command_spec& spec) const;
  std::expected<void, error> check_command(const command_spec& spec) const;

  /// Re-evaluates the waiting commands and the leadership transfer.
  void update();
  void on_stopped_leading();

  /// Starts a leadership transfer. Commands wait until it ends.
  std::expected<void, error> transfer_leadership(const std::optional<node_id>& to,
                                                 std::chrono::milliseconds timeout);
  /// `caller` receives the result of the transfer in progress.
  void set_transfer_caller(pending_reply caller, std::uint64_t client_id);
  std::expected<void, error> abort_transfer();
  bool is_transferring_leadership() const { return transfer_.has_value(); }

private:
  struct transfer_state {
    instant deadline;
    std::optional<pending_reply> caller;
    std::uint64_t client_id = 0;
    bool released = false;
  };

  bool is_leader() const { return rules_.get_role() == member_rules::role::leader; }
  bool may_read(instant now) const;
  bool may_lead_soon() const;
  bool has_wait_expired(instant now) const;
  void stop_writing();
  void disconnect_clients();
  void close_connections(bool only_blocked, std::uint64_t except);
  void end_transfer(const std::expected<void, error>& result);

  const options& server_settings_;
  keyspace_directory& keyspace_;
  client_registry& clients_;
  replication& replication_;
  member_rules& rules_;
  const node_id& self_;
  const group_settings& settings_;
  instant served_at_;
  stall_detector stalls_;
  std::optional<transfer_state> transfer_;
  bool was_serving_ = false;
  bool was_wait_expired_ = false;
  bool was_isolated_ = false;
};

} // namespace troupe
