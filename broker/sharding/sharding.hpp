#pragma once

#include "broker/sharding/message_bus.hpp"
#include "broker/sharding/slot_layout.hpp"
#include "broker/sharding/slot_router.hpp"

namespace troupe {

class replication;

/// The components that make a replica group member a node of a cluster.
class sharding {
public:
  sharding(const options& settings, event_loop& loop, keyspace_directory& keyspace,
           channel_actors& channels, replication& roles, replica_group& group,
           std::unique_ptr<etcd_client> etcd);

  void tick(instant now);
  /// Replies OK if this shard holds no key outside `range`.
  void verify_slot_range(slot_range range, pending_reply caller);
  /// The number of keys of other slots or databases that the last scan found.
  std::size_t get_unowned_key_count() const { return unowned_key_count_; }

  cluster_registry registry;
  slot_router router;
  slot_layout layout;
  message_bus bus;

private:
  /// Such keys can be added only outside cluster mode, so after a scan finds none, it is repeated
  /// only when the map or the leader changes.
  void scan_unowned_keys(instant now);

  const options& settings_;
  keyspace_directory& keyspace_;
  event_loop& loop_;
  std::size_t unowned_key_count_ = 0;
  std::int64_t scanned_version_ = 0;
  instant next_scan_at_;
  bool is_scanning_ = false;
};

} // namespace troupe
