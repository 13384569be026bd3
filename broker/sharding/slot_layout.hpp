#pragma once

#include "broker/replication/peer_link.hpp"
#include "broker/session/pending_reply.hpp"
#include "broker/sharding/cluster_registry.hpp"

#include <memory>

namespace troupe {

/// CLUSTER CREATE: reads etcd, has each shard's leader verify its slot range with REPL.SLOTS, and
/// stores the slot map unless one exists by then. No key can be added meanwhile, since a node
/// serves no keys before it has a map.
class slot_layout {
public:
  slot_layout(event_loop& loop, cluster_registry& registry, peer_calls& peers);
  ~slot_layout();

  bool is_running() const;
  void start(std::vector<std::string> shards, pending_reply caller);

private:
  class creator; // Keeps Asio out of this header, which most command files include.
  std::unique_ptr<creator> creator_;
};

} // namespace troupe
