#pragma once

#include "store/jobs/job_history.hpp"
#include "store/jobs/job_transitions.hpp"

namespace troupe {

/// Unblocks, fails and revives the jobs that wait for others. A change of a parent only schedules a
/// check of its edges. A check reads current states, so it may be late or repeated. Each cursor
/// advances after its check, so an exception loses no check.
class job_dependencies {
public:
  explicit job_dependencies(job_transitions& transitions) : transitions_(transitions) {}

  /// Runs the checks that this invocation has scheduled, within its step budget.
  void run_scheduled_checks();
  /// Runs the checks that earlier invocations have left, within the step budget.
  void run_pending_checks();
  void check_edge(const dependency_index::edge& checked);
  /// Makes `child` dead, with the data that is needed to revive it if `parent` is retried.
  void fail_for_parent(queue_key& queue, const job& child, const job_parent& parent);

private:
  void check_dependants(job_number parent);
  void rescan_next_edge();
  void release_pinned_parent(job_number parent);
  /// Blocks a job that died because of a parent again, unless a parent is still failed or missing.
  /// The scan starts at `changed`, since parents are mostly retried in order.
  void try_revive(queue_key& queue, const job& child, const dependency_index::edge& changed);

  job_transitions& transitions_;
};

} // namespace troupe
