#include "pending_call_queue.hpp"

#include "call_errors.hpp"

#include <algorithm>

namespace troupe::sdk::detail {

void pending_call_queue::push(call_ptr new_call) {
  if (calls_.empty() || calls_.back()->sequence_number < new_call->sequence_number)
    return calls_.push_back(std::move(new_call));
  const auto position =
      std::ranges::upper_bound(calls_, new_call->sequence_number, {}, &call::sequence_number);
  calls_.insert(position, std::move(new_call));
}

call_ptr pending_call_queue::pop() {
  call_ptr first_call = std::move(calls_.front());
  calls_.pop_front();
  return first_call;
}

void pending_call_queue::fail_expired_calls(clock::time_point now) {
  while (get_next_deadline() <= now)
    fail_call(*pop(), make_unreachable_error());
}

void pending_call_queue::fail_all_calls(const value& error) {
  for (const call_ptr& pending_call : take_all())
    fail_call(*pending_call, error);
}

void pending_call_queue::fail_call(call& failed_call, const value& error) const {
  failed_call.send_count > 0 ? fail_lost_call(failed_call) : failed_call.complete(value{error});
}

void pending_call_queue::fail_lost_call(call& lost_call) const {
  lost_call.complete(
      value::of_error(value::fault::reply_lost, "UNKNOWN",
                      lost_call.name() + " may or may not have run: its reply from " +
                          resolver_.format_target() + " was lost: " + resolver_.format_errors()));
}

value pending_call_queue::make_unreachable_error(const char* code) const {
  return make_connection_error(
      "cannot reach " + resolver_.format_target() + ": " + resolver_.format_errors(), code);
}

} // namespace troupe::sdk::detail
