#include "simulation/fault_schedule.hpp"
#include "simulation/simulated_group.hpp"
#include "support/catch.hpp"
#include "support/test_settings.hpp"

#include <ranges>

namespace troupe::group_simulation_test {
namespace {

auto get_seeds(std::uint64_t count) {
  return std::views::iota(get_test_seed(), get_test_seed() + count);
}

TEST_CASE("under any faults a group loses no acknowledged write, and then recovers",
          "[schedules]") {
  const std::uint64_t schedule_count = std::stoull(get_env_or("TROUPE_TEST_SCHEDULES", "300"));
  std::uint64_t write_count = 0;
  std::uint64_t epoch_count = 0;
  std::uint64_t manual_recovery_count = 0;
  for (const std::uint64_t seed : get_seeds(schedule_count)) {
    CAPTURE(seed);
    schedule_summary summary;
    CHECK_NOTHROW(summary = run_fault_schedule(seed));
    write_count += summary.acknowledged_write_count;
    epoch_count += summary.epoch_count;
    manual_recovery_count += summary.needed_manual_recovery ? 1 : 0;
  }
  CHECK(write_count > 10 * schedule_count);
  CHECK(2 * epoch_count > 3 * schedule_count);
  CHECK(10 * manual_recovery_count <= schedule_count);
}

TEST_CASE("a node follows a takeover that reuses the epoch of a restored etcd", "[etcd-restore]") {
  CHECK_NOTHROW(run_fault_schedule(2363));
}

TEST_CASE("the same seed produces the same run", "[determinism]") {
  for (const std::uint64_t seed : get_seeds(5))
    CHECK(run_fault_schedule(seed) == run_fault_schedule(seed));
}

TEST_CASE("the simulation detects injected bugs", "[.][injected]") {
  const auto [bug, symptom] = GENERATE(table<injected_bug, std::string>({
      {injected_bug::skipped_syncs, "does not start"},
      {injected_bug::early_commits, "lost write: INCR"},
      {injected_bug::early_commits, "double acknowledgement"},
      {injected_bug::slow_clock, "stale read"},
      {injected_bug::slow_clock, "no recovery"},
  }));
  CAPTURE(symptom);
  const auto shows_symptom = [&](std::uint64_t seed) {
    try {
      run_fault_schedule(seed, bug);
      return false;
    } catch (const simulation_failure& failure) {
      return std::string_view{failure.what()}.contains(symptom);
    }
  };
  CHECK(std::ranges::any_of(get_seeds(1000), shows_symptom));
}

} // namespace
} // namespace troupe::group_simulation_test
