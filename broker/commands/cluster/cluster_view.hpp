#pragma once
#include "broker/commands/cluster/status_sources.hpp"

#include "broker/failover/group_view.hpp"
#include "broker/sharding/key_slot.hpp"

namespace troupe {

/// A shard with its leader first, and without members whose address is unknown.
struct shard_view : group_view {
  /// Null before the first election.
  const member_view* find_leader() const {
    return !members.empty() && members[0].is_leader ? members.data() : nullptr;
  }
  /// Whether the leader is alive as far as this node knows, though it may not be serving yet.
  bool has_live_leader() const {
    return is_serving ||
           (is_etcd_reachable && find_leader() != nullptr && find_leader()->is_listed);
  }
  /// For this node's own shard: whether another leader could have been elected without its
  /// knowledge.
  bool is_isolated() const { return !is_serving && !is_etcd_reachable; }

  std::vector<slot_range> slots;
};

/// Requires `sources.group`.
shard_view get_own_shard(const cluster_status_sources& sources);
/// Returns, sorted by name, this node's shard, the shards that own slots, and with `with_slotless`
/// all others in etcd.
std::vector<shard_view> list_known_shards(const cluster_status_sources& sources,
                                          bool with_slotless = false);

/// Whether clients may be directed to `member` for reads.
inline bool is_readable(const member_view& member) {
  return member.in_sync && member.is_listed;
}

} // namespace troupe
