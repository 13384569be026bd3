#pragma once

#include "retry_policy.hpp"
#include "rpc_channel.hpp"
#include "session_state.hpp"
#include "subscription_registry.hpp"

namespace troupe::sdk::detail {

/// The commands that prepare a new socket for calls. AUTH, SELECT, COMMAND PROPERTIES and HELLO are
/// pipelined. The subscriptions and a PING follow.
class handshake {
public:
  class listener {
  public:
    virtual ~listener() = default;
    /// HELLO is answered. `rejection_reason` says why the node must not get calls, if so.
    virtual void on_node_identified(const std::optional<std::string>& rejection_reason) = 0;
    virtual void on_readiness_checked(bool is_loading) = 0;
    /// `permanent_error` is an error that a retry would also get, or nil.
    virtual void on_handshake_error(const std::string& reason, const value& permanent_error) = 0;
  };

  handshake(const session_state& session, command_table& commands, leader_resolver& resolver,
            const retry_policy& policy, rpc_channel& channel, listener& owner)
      : session_(session), commands_(commands), resolver_(resolver), policy_(policy),
        channel_(channel), listener_(owner) {}

  void start();
  void restore_subscription(const topic& subscribed_topic, message_queue_list queues);
  /// Sends a PING, whose reply shows whether the node serves calls.
  void check_readiness();
  /// Call after a successful call, which implies that the socket is now authenticated.
  void ensure_command_properties() {
    if (needs_command_properties_)
      request_command_properties();
  }

private:
  void request_command_properties();
  void handle_error(const value& error);

  const session_state& session_;
  command_table& commands_;
  leader_resolver& resolver_;
  const retry_policy& policy_;
  rpc_channel& channel_;
  listener& listener_;
  /// COMMAND PROPERTIES got NOAUTH, and has not been sent again.
  bool needs_command_properties_ = false;
};

} // namespace troupe::sdk::detail
