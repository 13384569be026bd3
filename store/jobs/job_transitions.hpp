#pragma once

#include "store/jobs/job_observer.hpp"
#include "store/jobs/queue_key.hpp"

#include <vector>

namespace troupe {

/// The state transitions that all job rules share, with the clock reading and the work budget of
/// one invocation (a command or a timer callback).
class job_transitions {
public:
  /// Bounds the work that an invocation does beyond its request. Timers do the remainder.
  static constexpr int max_steps_per_call = 256;
  /// The approximate log space that `max_steps_per_call` steps need.
  static constexpr std::size_t log_bytes_per_call = std::size_t{64} * max_steps_per_call;

  job_transitions(store_context& context, job_observer& observer)
      : context(context), dependencies(get_job_registry(context).dependencies), observer(observer),
        now(context.now) {}

  bool is_overdue(const job& item) const {
    return item.has_deadline() && item.run().deadline <= now;
  }
  /// Returns `status` as `delayed` until `time`, or as `ready` if `time` has passed.
  job_status make_waiting_status(due_time time, job_status status) const;

  /// Stores `status`, and notifies the observer if the state changes.
  void set_job_status(queue_key& queue, const job& changed, const job_status& status);
  void record_error(queue_key& queue, const job& failed, std::string_view message);
  /// Moves a job to the terminal `state`, and schedules the check of its dependants.
  void finish_job(queue_key& queue, const job& ended, job_state state);
  void finish_job(queue_key& queue, const job& ended, job_state state, job_status status);
  /// Passes `unique_key` to the job that waits for it, unless the key still has a holder.
  void promote_successor(queue_key& queue, std::string_view unique_key);
  /// Unblocks `child` unless it waits for a parent or a unique key.
  void unblock_if_ready(queue_key& queue, const job& child);
  void schedule_dependency_check(job_number parent);

  store_context& context;
  dependency_index& dependencies;
  job_observer& observer;
  const store_time now;
  int remaining_steps = max_steps_per_call;
  /// The parents for which this invocation has called `schedule_dependency_check`.
  std::vector<job_number> scheduled_parents;
};

} // namespace troupe
