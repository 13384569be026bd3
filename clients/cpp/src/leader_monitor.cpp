#include "leader_monitor.hpp"

namespace troupe::sdk::detail {

leader_monitor::leader_monitor(transport_context& context, const session_state& session,
                               rpc_channel& channel, leader_resolver& resolver, listener& owner)
    : channel_(channel), resolver_(resolver), listener_(owner),
      probe_(context, session, [this](const hello_reply& hello) {
        if (resolver_.record_newer_epoch(hello))
          listener_.on_leader_replaced();
      }) {}

void leader_monitor::check_leader() {
  if (std::exchange(is_hello_in_flight_, true))
    return probe_peer_node();
  channel_.send_internal_command({"HELLO"}, [this](const value& reply, const call&) {
    is_hello_in_flight_ = false;
    if (reply.error_code() == "BUSY")
      probe_peer_node();
    else if (!reply.is_error())
      listener_.on_leader_checked(resolver_.get_rejection_reason(hello_reply{reply}));
  });
}

void leader_monitor::reset() {
  probe_.cancel();
  is_hello_in_flight_ = false;
}

void leader_monitor::probe_peer_node() {
  if (const auto peer_node = probe_.is_active() ? std::nullopt : resolver_.select_peer_node())
    probe_.start(*peer_node);
}

} // namespace troupe::sdk::detail
