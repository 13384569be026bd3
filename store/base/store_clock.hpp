#pragma once

#include "store/base/clock.hpp"

#include <algorithm>
#include <optional>

namespace troupe {

/// An upper bound on store times and on offsets from the wall clock.
constexpr store_time max_store_time{std::chrono::milliseconds{std::int64_t{1} << 43}};

/// Relates a dataset's `store_time` to the process's monotonic clock and to the wall clock.
///
/// Store time equals Unix time until the wall clock is first set. A step of the wall clock changes
/// only the offset between the two, so stored durations are unaffected.
class store_clock {
public:
  /// A clock reading in the log, from which a restart resumes the store time.
  struct reading {
    store_time time;
    /// The wall-clock time minus the store time.
    std::chrono::milliseconds wall_offset{};
  };

  store_clock() = default;
  explicit store_clock(const clock& source) : shift_(source.get_wall_offset()) {}

  std::chrono::milliseconds get_wall_offset() const { return wall_offset_; }
  /// Incremented whenever a conversion changes, so that timers can be rescheduled.
  std::uint32_t get_step_count() const { return step_count_; }

  /// The conversions saturate and preserve the maximum value, which means "never".
  unix_ms to_wall(store_time time) const { return unix_ms{add(time, wall_offset_)}; }
  store_time to_store(unix_ms time) const { return store_time{add(time, -wall_offset_)}; }
  store_time resolve(due_time time) const {
    return time.follows_wall_clock() ? to_store(unix_ms{time.get_duration()})
                                     : store_time{time.get_duration()};
  }
  unix_ms to_wall(due_time time) const {
    return time.follows_wall_clock() ? unix_ms{time.get_duration()}
                                     : to_wall(store_time{time.get_duration()});
  }
  unix_us to_wall(instant time) const {
    return unix_us{time.time_since_epoch() + shift_ + wall_offset_};
  }
  /// Has sub-millisecond precision.
  auto to_store(instant time) const {
    return std::chrono::time_point<store_epoch, instant::duration>{time.time_since_epoch() +
                                                                   shift_};
  }
  instant to_instant(store_time time) const {
    constexpr store_time last{std::chrono::milliseconds{INT64_MAX / 2000}};
    return time >= last ? instant::max()
                        : instant{std::max(time, store_time{}).time_since_epoch() - shift_};
  }

  /// Detects a step of the wall clock. `source_offset` is the current `clock::get_wall_offset`.
  void track_wall_clock(std::chrono::microseconds source_offset) {
    constexpr std::chrono::milliseconds min_step{2};
    if (const auto step = source_offset - shift_ - wall_offset_;
        std::chrono::abs(step) >= min_step) {
      wall_offset_ += std::chrono::round<std::chrono::milliseconds>(step);
      ++step_count_;
    }
  }

  /// Shifts the store time by `distance` without changing the wall-clock time.
  void move_store_time(std::chrono::milliseconds distance) {
    shift_ += distance;
    wall_offset_ -= distance;
    step_count_ += distance.count() != 0 ? 1 : 0;
  }

  /// Continues from `logged` at the store time `now`, and returns the new store time. The downtime
  /// is taken from the wall clock, but is never negative.
  store_time resume(store_time now) {
    if (!logged)
      return now;
    const store_time resumed = std::max(logged->time, now + wall_offset_ - logged->wall_offset);
    move_store_time(resumed - now);
    return resumed;
  }

  /// The latest reading that the log or a snapshot holds.
  std::optional<reading> logged;

private:
  static std::chrono::milliseconds add(auto time, std::chrono::milliseconds distance) {
    std::int64_t sum = 0;
    if (time == time.max() ||
        __builtin_add_overflow(time.time_since_epoch().count(), distance.count(), &sum))
      return time.time_since_epoch().count() > 0 ? distance.max() : distance.min();
    return std::chrono::milliseconds{sum};
  }

  /// The store time minus the process's monotonic time.
  std::chrono::microseconds shift_{};
  std::chrono::milliseconds wall_offset_{};
  std::uint32_t step_count_ = 1;
};

} // namespace troupe
