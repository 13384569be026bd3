#include "watch_state.hpp"

#include "ascii.hpp"

namespace troupe::sdk::detail {

bool watch_state::record_send(call& next_call) {
  if (equals_ignore_case(next_call.name(), "WATCH"))
    ++watch_count_;
  const bool is_exec = equals_ignore_case(next_call.name(), "EXEC");
  if (!is_exec && !equals_ignore_case(next_call.name(), "UNWATCH"))
    return true;
  // An EXEC that is already guarded was rejected, which ended its watches.
  const bool is_aborted = is_exec && (is_lost_ || next_call.is_guarded);
  next_call.is_guarded = std::exchange(watch_count_, 0) > 0 && is_exec;
  is_lost_ = false;
  return !is_aborted;
}

void watch_state::record_rejection(const call& rejected_call) {
  if (watch_count_ > 0 && equals_ignore_case(rejected_call.name(), "WATCH"))
    --watch_count_;
}

} // namespace troupe::sdk::detail
