#pragma once

#include "simulation/event_queue.hpp"
#include "store/base/clock.hpp"

namespace troupe {

/// One host's clocks, which drift from the true time.
class simulated_clock final : public clock {
public:
  explicit simulated_clock(simulation_context& context)
      : context_(context),
        base_(context.draw_duration(std::chrono::hours{100}) + std::chrono::hours{1}),
        wall_offset_(std::chrono::years{56} - base_.time_since_epoch()) {}

  instant now() const override { return base_ + (context_.now - based_at_) * rate_percent_ / 100; }
  std::chrono::microseconds get_wall_offset() const override { return wall_offset_; }

  void set_rate(std::int64_t percent) {
    base_ = now();
    based_at_ = context_.now;
    rate_percent_ = percent;
  }
  void step_wall_clock(std::chrono::microseconds step) { wall_offset_ += step; }
  /// The true time in which this clock advances by at least `duration`.
  simulated_time to_true_duration(std::chrono::microseconds duration) const {
    return duration * 100 / rate_percent_ + simulated_time{1};
  }

private:
  const simulation_context& context_;
  instant base_;
  simulated_time based_at_{0};
  std::chrono::microseconds wall_offset_;
  std::int64_t rate_percent_ = 100;
};

} // namespace troupe
