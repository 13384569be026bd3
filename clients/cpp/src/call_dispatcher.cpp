#include "call_dispatcher.hpp"

#include "call_errors.hpp"

#include <algorithm>

namespace troupe::sdk::detail {

void call_dispatcher::send_pending_calls() {
  while (!pending_calls_.is_empty()) {
    call_ptr owned_call = pending_calls_.pop();
    call& next_call = *owned_call;
    if (const std::optional<value> error = policy_.check_order(next_call)) {
      pending_calls_.fail_call(next_call, *error);
    } else if (!watch_state_.record_send(next_call)) {
      next_call.complete(
          make_connection_error("the transaction did not run: a reconnect lost its WATCH"));
      channel_.send_internal_command({"UNWATCH"}, ignore_result);
    } else {
      channel_.send_call(std::move(owned_call));
      if (cancels_new_calls_)
        send_cancel(next_call);
    }
  }
}

void call_dispatcher::cancel_call(const call_ptr& target) {
  if (channel_.is_in_flight(target))
    send_cancel(*target);
  else if (pending_calls_.remove(target))
    pending_calls_.fail_call(*target, make_cancelled_error());
}

void call_dispatcher::cancel_all_calls() {
  cancels_new_calls_ = true;
  for (const call_ptr& sent_call : channel_.get_user_calls())
    send_cancel(*sent_call);
}

void call_dispatcher::abort_blocking_calls() {
  for (const call_ptr& sent_call : channel_.get_user_calls())
    if (commands_.is_blocking(*sent_call))
      channel_.send_internal_command({"CANCEL", sent_call->id}, ignore_result);
}

void call_dispatcher::send_cancel(call& target) {
  if (!std::exchange(target.is_cancelled, true))
    channel_.send_internal_command({"CANCEL", target.id}, ignore_result);
}

void call_dispatcher::record_rejection(call& rejected_call) {
  --rejected_call.send_count;
  watch_state_.record_rejection(rejected_call);
}

void call_dispatcher::requeue_call(const call_ptr& answered_call, bool is_connection_stable) {
  if (!std::exchange(answered_call->was_rejected, true) || is_connection_stable)
    answered_call->deadline = clock::now() + connect_timeout_;
  pending_calls_.push(answered_call);
}

void call_dispatcher::handle_lost_calls(std::vector<call_ptr> lost_calls) {
  watch_state_.record_disconnect();
  const auto deadline = clock::now() + connect_timeout_;
  // In descending order, most calls are inserted at the front of the queue in constant time.
  std::ranges::sort(lost_calls, std::greater{}, &call::sequence_number);
  for (call_ptr& lost_call : lost_calls) {
    lost_call->deadline = deadline;
    if (policy_.can_resend(*lost_call))
      pending_calls_.push(std::move(lost_call));
    else
      pending_calls_.fail_lost_call(*lost_call);
  }
}

} // namespace troupe::sdk::detail
