#pragma once

#include "store/jobs/job_transitions.hpp"

namespace troupe {

/// Runs the timed work of a queue: expiry, leases, delays, cron entries and rate windows.
class job_timers {
public:
  explicit job_timers(job_transitions& transitions) : transitions_(transitions) {}

  /// Runs expired timers within the step budget, and returns whether none is left.
  bool run_expired_timers(queue_key& queue);
  /// Marks the leases of all queues for renewal, after a period in which no worker could report.
  void invalidate_leases();
  /// Extends the queue's leases, within the step budget, as if they had been granted at
  /// `job_registry::resumed_at`. `run_expired_timers` completes this before it expires any lease.
  void renew_leases(queue_key& queue);

private:
  job_transitions& transitions_;
};

} // namespace troupe
