#pragma once

#include "broker/config/node_address.hpp"
#include "broker/replication/messages.hpp"

#include <optional>
#include <vector>

namespace troupe {

struct member_view {
  node_id id;
  /// The host is empty if the address is unknown.
  node_address address;
  bool is_leader = false;
  bool in_sync = false;
  /// Its member key exists in etcd, so it has renewed its lease in the last few seconds.
  bool is_listed = false;
  /// Its synced log position as last reported by the leader, if it has a link to the leader.
  std::optional<log_position> position;
  /// The number of records by which that is behind the leader's.
  std::optional<std::uint64_t> lag;
  /// It is listed, or is otherwise known to be alive.
  bool is_up = false;
  std::int64_t priority = default_priority;
  std::uint16_t sentinel_port = 0;
  std::chrono::milliseconds time_since_listed{};
};

/// A replica group as one of its nodes sees it.
struct group_view {
  std::size_t count_down_nodes() const;
  /// Why the group has reduced redundancy, if it has.
  std::optional<std::string> describe_degradation() const;
  /// "up", "read-only" or "down".
  std::string_view get_etcd_status() const {
    return !is_etcd_reachable ? "down" : is_etcd_writable ? "up" : "read-only";
  }

  std::string shard;
  node_id self;
  std::uint64_t epoch = 0;
  /// As last read from etcd. The node may have failed since.
  std::optional<node_address> leader;
  /// The leader is serving clients, as far as this node knows.
  bool is_serving = false;
  bool is_etcd_reachable = false;
  bool is_etcd_writable = true;
  /// etcd holds an older state than the nodes have seen.
  bool is_etcd_outdated = false;
  /// The time since this node first read `epoch`.
  std::chrono::milliseconds epoch_age{};
  /// Sorted by id, including this node.
  std::vector<member_view> members;
};

} // namespace troupe
