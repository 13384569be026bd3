#pragma once

#include "store/base/clock.hpp"

#include <atomic>

namespace troupe {

/// A clock that starts on a whole second and advances only on request.
class manual_clock final : public clock {
public:
  instant now() const override { return now_.load(); }
  std::chrono::microseconds get_wall_offset() const override { return wall_offset_.load(); }
  unix_us get_wall_time() const { return unix_us{now().time_since_epoch() + get_wall_offset()}; }

  void advance(std::chrono::microseconds duration) { now_ = now() + duration; }
  /// Steps the wall clock forward or back without advancing the monotonic clock.
  void step_wall_clock(std::chrono::microseconds step) { wall_offset_ = get_wall_offset() + step; }

private:
  std::atomic<instant> now_{instant{std::chrono::seconds{700'000'000}}};
  std::atomic<std::chrono::microseconds> wall_offset_{std::chrono::seconds{1'000'000'000}};
};

} // namespace troupe
