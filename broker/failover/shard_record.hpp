#pragma once

#include "broker/config/replication_options.hpp"
#include "broker/failover/etcd_client.hpp"
#include "broker/replication/messages.hpp"

#include <map>
#include <span>

namespace troupe {

/// What a node publishes about itself in etcd.
struct node_record {
  bool operator==(const node_record&) const = default;

  node_address address;
  std::int64_t priority = default_priority;
  /// Zero if it has none.
  std::uint16_t sentinel_port = 0;
};

/// All that etcd holds for one group:
///
///   PREFIX/shards/NAME/state        {"epoch", "version", "leader", "in_sync", "host", "port"}
///   PREFIX/shards/NAME/members/ID   a `node_record`, under a lease that the node renews
///   PREFIX/shards/NAME/nodes/ID     the same without a lease, until the node is removed
struct shard_record {
  /// Every node that belongs to the group, whether it is up or down.
  std::map<node_id, node_record> get_known_nodes() const;
  /// Whether `id` is down and out of the in-sync set, and a listed node has its address.
  bool is_replaced(const node_id& id) const;

  group_state state;
  node_address leader_address;
  /// The nodes whose lease is valid.
  std::map<node_id, node_record> members;
  std::map<node_id, node_record> roster;
};

/// Returns PREFIX with a trailing slash. `get_shard_prefix` has one too.
std::string get_cluster_prefix(const replication_options& settings);
std::string get_shard_prefix(const replication_options& settings);

etcd_entry make_state_entry(const replication_options& settings, const group_state& state,
                            const node_address& leader_address);
std::string get_member_key(const replication_options& settings, const node_id& id);
std::string get_roster_key(const replication_options& settings, const node_id& id);
std::string encode(const node_record& node);

/// Returns the records by shard name. Unknown keys are ignored.
std::expected<std::map<std::string, shard_record>, error>
parse_shards(const replication_options& settings, std::span<const etcd_entry> entries);

} // namespace troupe
