#pragma once

#include "command_table.hpp"

namespace troupe::sdk::detail {

/// Enforces the call timeout on one connection.
///
/// A call's silence restarts while its request is being uploaded, while a large frame is being
/// downloaded, and when an earlier call is answered. Time is counted in ticks, so a stall of this
/// process adds only one tick. A `blocking` or `long_running` call never expires: a PING is sent
/// meanwhile, and that expires if the server is frozen.
class call_timer {
public:
  struct tick_result {
    std::vector<call_ptr> expired_calls;
    bool needs_ping = false;
  };

  /// A `timeout` of zero disables it.
  call_timer(std::chrono::milliseconds timeout, const command_table& commands);

  /// Returns `time_point::max()` if no tick is scheduled.
  clock::time_point get_next_tick() const { return next_tick_; }
  /// Call while any call is in flight.
  void schedule_tick() {
    if (ticks_per_timeout_ > 0 && next_tick_ == clock::time_point::max())
      next_tick_ = clock::now() + tick_interval_;
  }

  /// `acknowledged_bytes` is how much of the socket's output the peer has received.
  /// `min_answered_offset` is the lowest `end_offset` of the calls answered since the last tick.
  tick_result run_tick(std::span<const call_ptr> in_flight_calls, std::int64_t acknowledged_bytes,
                       std::int64_t min_answered_offset);

private:
  const command_table& commands_;
  std::chrono::milliseconds tick_interval_;
  std::int64_t ticks_per_timeout_;
  clock::time_point next_tick_ = clock::time_point::max();
  std::int64_t ticks_since_ping_ = 0;
  std::int64_t acknowledged_bytes_ = 0;
};

} // namespace troupe::sdk::detail
