#pragma once

#include "store/base/error.hpp"
#include "store/jobs/job_request.hpp"
#include "store/jobs/job_transitions.hpp"

namespace troupe {

/// Stores cron entries and adds their jobs on schedule.
class cron_runner {
public:
  explicit cron_runner(job_transitions& transitions) : transitions_(transitions) {}

  /// Suspends the queue's entries for `pause_duration` if one is due and `has_space()` is false.
  static void pause_if_full(const queue_key& queue, const auto& has_space) {
    const store_time now = queue.context().now;
    if (queue->cron_entries().size() > 0 && queue->get_next_deadlines().cron <= now && !has_space())
      queue->cron_paused_until = now + pause_duration;
  }

  std::expected<void, error> set_entry(queue_key& queue, std::string_view name,
                                       std::string_view expression, std::string_view zone,
                                       const job_template& job_spec);
  /// Adds the job of an entry that is due, and schedules its next run.
  void run_entry(queue_key& queue, const cron_entry& entry);
  /// Recomputes a batch of the next runs that were scheduled before the wall clock stepped back.
  void reschedule_entries(queue_key& queue);

private:
  static constexpr std::chrono::seconds pause_duration{1};

  job_transitions& transitions_;
};

} // namespace troupe
