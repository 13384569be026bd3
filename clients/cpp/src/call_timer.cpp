#include "call_timer.hpp"

#include <algorithm>

namespace troupe::sdk::detail {
namespace {

constexpr std::chrono::milliseconds min_tick_interval{1};
constexpr std::chrono::milliseconds max_tick_interval{1000};
constexpr int min_ticks_per_timeout = 10;
constexpr int pings_per_timeout = 3;

} // namespace

call_timer::call_timer(std::chrono::milliseconds timeout, const command_table& commands)
    : commands_(commands), tick_interval_(std::clamp(timeout / min_ticks_per_timeout,
                                                     min_tick_interval, max_tick_interval)),
      ticks_per_timeout_((timeout + tick_interval_ - min_tick_interval) / tick_interval_) {}

call_timer::tick_result call_timer::run_tick(std::span<const call_ptr> in_flight_calls,
                                             std::int64_t acknowledged_bytes,
                                             std::int64_t min_answered_offset) {
  next_tick_ = clock::time_point::max();
  const std::int64_t previous_bytes = std::exchange(acknowledged_bytes_, acknowledged_bytes);
  const auto has_timeout = [this](const call_ptr& sent_call) {
    return commands_.has_timeout(*sent_call);
  };
  tick_result result;
  for (const call_ptr& sent_call : in_flight_calls) {
    // The kernel of a frozen server also accepts bytes, so those after this request do not count.
    const bool is_uploading = previous_bytes < std::min(acknowledged_bytes, sent_call->end_offset);
    if (is_uploading || min_answered_offset < sent_call->end_offset)
      sent_call->silent_tick_count = 0;
    else if (++sent_call->silent_tick_count >= ticks_per_timeout_ && has_timeout(sent_call))
      result.expired_calls.push_back(sent_call);
  }
  if (in_flight_calls.empty() || std::ranges::any_of(in_flight_calls, has_timeout))
    ticks_since_ping_ = 0;
  else
    result.needs_ping = ++ticks_since_ping_ * pings_per_timeout >= ticks_per_timeout_;
  if (result.needs_ping)
    ticks_since_ping_ = 0;
  return result;
}

} // namespace troupe::sdk::detail
