#pragma once

#include "pending_call_queue.hpp"
#include "retry_policy.hpp"
#include "rpc_channel.hpp"
#include "watch_state.hpp"

namespace troupe::sdk::detail {

/// Moves the user calls of one connection from the pending queue to the channel, and back if they
/// must be retried.
///
/// Invariant: until it completes, a call is either pending or in flight.
class call_dispatcher {
public:
  call_dispatcher(std::chrono::milliseconds connect_timeout, const command_table& commands,
                  retry_policy& policy, pending_call_queue& pending_calls, rpc_channel& channel)
      : connect_timeout_(connect_timeout), commands_(commands), policy_(policy),
        pending_calls_(pending_calls), channel_(channel) {}

  bool is_watching() const { return watch_state_.is_active(); }

  void send_pending_calls();
  /// Does nothing if the call belongs to another connection.
  void cancel_call(const call_ptr& target);
  /// Sends CANCEL for every call that is in flight, now or later.
  void cancel_all_calls();
  /// Ends the blocking calls that are in flight, so that they can be sent to another node.
  void abort_blocking_calls();

  /// Call for a reply that says `executed: false`, unless that is the call's result.
  void record_rejection(call& rejected_call);
  /// Queues an answered call again. Only its first rejection, or one on a stable connection,
  /// extends its deadline.
  void requeue_call(const call_ptr& answered_call, bool is_connection_stable);
  /// Queues or fails the calls that were in flight when the socket closed.
  void handle_lost_calls(std::vector<call_ptr> lost_calls);

private:
  void send_cancel(call& target);

  std::chrono::milliseconds connect_timeout_;
  const command_table& commands_;
  retry_policy& policy_;
  pending_call_queue& pending_calls_;
  rpc_channel& channel_;
  watch_state watch_state_;
  bool cancels_new_calls_ = false;
};

} // namespace troupe::sdk::detail
