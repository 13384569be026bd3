#pragma once

#include <chrono>
#include <cstdint>

namespace troupe {

struct process_epoch;
struct store_epoch;

/// A time on this process's monotonic clock, for timeouts. It is never stored or shown.
using instant = std::chrono::time_point<process_epoch, std::chrono::microseconds>;
/// A time on a dataset's monotonic clock, which continues across restarts. See `store_clock`.
using store_time = std::chrono::time_point<store_epoch, std::chrono::milliseconds>;
/// Wall-clock times, as used in requests and replies.
using unix_ms = std::chrono::sys_time<std::chrono::milliseconds>;
using unix_us = std::chrono::sys_time<std::chrono::microseconds>;

/// A deadline: either relative, on the store clock, or absolute, on the wall clock.
/// `store_clock::resolve` converts both to store time.
class due_time {
public:
  /// Both constructors clamp `time` to the epoch.
  constexpr due_time(store_time time) : bits_(clamp_to_epoch(time.time_since_epoch())) {}
  constexpr due_time(unix_ms time) : bits_(clamp_to_epoch(time.time_since_epoch()) | INT64_MIN) {}
  static constexpr due_time from_bits(std::int64_t bits) { return due_time{bits}; }

  /// The representation in memory and on disk: milliseconds, with the sign bit set for wall-clock
  /// time.
  constexpr std::int64_t get_bits() const { return bits_; }
  constexpr bool follows_wall_clock() const { return bits_ < 0; }
  /// Since the epoch of its own clock.
  constexpr std::chrono::milliseconds get_duration() const {
    return std::chrono::milliseconds{bits_ & INT64_MAX};
  }

  bool operator==(const due_time&) const = default;

private:
  explicit constexpr due_time(std::int64_t bits) : bits_(bits) {}
  static constexpr std::int64_t clamp_to_epoch(std::chrono::milliseconds time) {
    return time.count() > 0 ? time.count() : 0;
  }

  std::int64_t bits_;
};

/// The system clocks, injected so that tests can advance them. Thread-safe.
class clock {
public:
  virtual ~clock() = default;
  virtual instant now() const = 0;
  /// The wall-clock time minus `now()`. It changes when the wall clock is set.
  virtual std::chrono::microseconds get_wall_offset() const = 0;
};

/// Its monotonic time includes the time for which the machine is suspended.
class system_clock final : public clock {
public:
  instant now() const override;
  std::chrono::microseconds get_wall_offset() const override;
};

} // namespace troupe
