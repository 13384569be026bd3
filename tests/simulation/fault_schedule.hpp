#pragma once

#include <cstdint>

namespace troupe {

/// A defect that is injected to verify that the checks detect it.
enum class injected_bug : std::uint8_t { none, skipped_syncs, early_commits, slow_clock };

struct schedule_summary {
  bool operator==(const schedule_summary&) const = default;

  std::uint64_t acknowledged_write_count = 0;
  std::uint64_t epoch_count = 0;
  /// After a restore of etcd, the group or a node needed manual recovery.
  bool needed_manual_recovery = false;
  std::int64_t duration_us = 0;
};

/// Runs clients against a group under random faults, ends the faults, and waits for the group to
/// recover and deliver every job. Throws `simulation_failure` if a guarantee is violated.
schedule_summary run_fault_schedule(std::uint64_t seed, injected_bug bug = injected_bug::none);

} // namespace troupe
