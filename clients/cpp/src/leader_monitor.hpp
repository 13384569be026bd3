#pragma once

#include "leader_probe.hpp"
#include "leader_resolver.hpp"
#include "rpc_channel.hpp"

namespace troupe::sdk::detail {

/// Detects that the connected node is no longer the leader, even if it is idle or unresponsive.
class leader_monitor {
public:
  class listener {
  public:
    virtual ~listener() = default;
    /// The node has answered HELLO. `rejection_reason` says why it must get no more calls, if so.
    virtual void on_leader_checked(const std::optional<std::string>& rejection_reason) = 0;
    /// The node is unresponsive, and a peer reports a higher epoch.
    virtual void on_leader_replaced() = 0;
  };

  leader_monitor(transport_context& context, const session_state& session, rpc_channel& channel,
                 leader_resolver& resolver, listener& owner);

  /// Sends HELLO to the node, or to a peer if the previous HELLO has no reply.
  void check_leader();
  /// Call when the channel is closed.
  void reset();

private:
  void probe_peer_node();

  rpc_channel& channel_;
  leader_resolver& resolver_;
  listener& listener_;
  leader_probe probe_;
  bool is_hello_in_flight_ = false;
};

} // namespace troupe::sdk::detail
