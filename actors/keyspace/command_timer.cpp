#include "actors/keyspace/command_timer.hpp"

#include "actors/keyspace/session.hpp"

namespace troupe {

using std::chrono::microseconds;
using std::chrono::nanoseconds;

command_timer::command_timer(const clock& time, statistics& stats) : clock_(time), stats_(stats) {
  timespec resolution{};
  clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
  tick_length_ = nanoseconds{resolution.tv_nsec};
}

void command_timer::watch(microseconds threshold, observer on_slow) {
  threshold_ = threshold;
  on_slow_ = std::move(on_slow);
  for (command_statistics& counts : stats_.commands)
    counts.next_timed_call = 0;
}

std::expected<void, error> command_timer::run_timed(command_context& context,
                                                    command_statistics& counts) {
  const std::uint64_t weight = counts.next_timed_call == 0 ? 1 : calls_per_timed_call;
  const bool samples = counts.calls >= calls_all_timed &&
                       threshold_ >= std::chrono::ceil<microseconds>(tick_length_);
  counts.next_timed_call = samples ? counts.calls + calls_per_timed_call : 0;

  const auto start_time = std::chrono::steady_clock::now();
  std::expected<void, error> result = context.spec.handler(context);
  const nanoseconds duration = std::chrono::steady_clock::now() - start_time;
  // Every call of at least one tick is recorded, so its sampling weight is 1.
  record(context, counts, duration, duration < tick_length_ ? weight : 1);
  mark();
  return result;
}

void command_timer::record_if_slow(const command_context& context, command_statistics& counts,
                                   instant start_time) {
  tick_ = read_coarse_clock();
  if (const microseconds duration = mark() - start_time; duration >= tick_length_)
    record(context, counts, duration, 1);
}

void command_timer::record(const command_context& context, command_statistics& counts,
                           nanoseconds duration, std::uint64_t weight) noexcept try {
  if (context.caller.is_blocked()) // It counts when it runs again.
    return;
  counts.latencies.add(duration, weight);
  counts.timed_duration += duration * weight;
  counts.timed_calls += weight;
  if (const auto whole = std::chrono::floor<microseconds>(duration); whole >= threshold_)
    on_slow_(context, whole);
} catch (const std::bad_alloc&) { // NOLINT(bugprone-empty-catch): the command itself has run.
}

} // namespace troupe
