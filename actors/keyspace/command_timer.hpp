#pragma once

#include "actors/keyspace/command_context.hpp"
#include "actors/metrics/statistics.hpp"

#include <ctime>
#include <functional>

namespace troupe {

/// Runs handlers, finds every slow one, and samples the times of the rest.
///
/// Reading the precise clock twice would cost as much as a GET. So most calls only read the
/// kernel's coarse clock, a plain load, when they end. A call that lasted a tick has seen that
/// clock move, and only then is the precise one read. Its time is counted from the last `mark`,
/// which may add the pipelined commands just before it, but less than one tick of them.
class command_timer {
public:
  /// Each command's first calls are all timed; later ones are sampled.
  static constexpr std::uint64_t calls_all_timed = 1024;
  static constexpr std::uint64_t calls_per_timed_call = 128;

  using observer = std::move_only_function<void(const command_context&, std::chrono::microseconds)>;

  command_timer(const clock& time, statistics& stats);

  /// Calls `on_slow` for each call that takes at least `threshold`. With a threshold below the
  /// coarse clock's tick, every call is timed precisely.
  void watch(std::chrono::microseconds threshold, observer on_slow);

  /// Reads the precise clock. No call is charged with time before this.
  instant mark() { return mark_ = clock_.now(); }
  /// To call before a handler that does not follow a mark or another handler closely.
  void skip_gap() {
    if (const std::int64_t tick = read_coarse_clock(); tick != tick_) {
      tick_ = tick;
      mark();
    }
  }

  std::expected<void, error> run(command_context& context, command_statistics& counts) {
    if (++counts.calls >= counts.next_timed_call) [[unlikely]]
      return run_timed(context, counts);
    const instant start_time = mark_;
    const std::int64_t tick = tick_;
    std::expected<void, error> result = context.spec.handler(context);
    if (read_coarse_clock() != tick) [[unlikely]]
      record_if_slow(context, counts, start_time);
    return result;
  }

private:
  static std::int64_t read_coarse_clock() {
    timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return now.tv_sec << 30 | now.tv_nsec;
  }

  std::expected<void, error> run_timed(command_context& context, command_statistics& counts);
  void record_if_slow(const command_context& context, command_statistics& counts,
                      instant start_time);
  void record(const command_context& context, command_statistics& counts,
              std::chrono::nanoseconds duration, std::uint64_t weight) noexcept;

  instant mark_;
  std::int64_t tick_ = 0;
  const clock& clock_;
  statistics& stats_;
  std::chrono::nanoseconds tick_length_;
  std::chrono::microseconds threshold_ = std::chrono::microseconds::max();
  observer on_slow_;
};

} // namespace troupe
