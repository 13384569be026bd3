#include "store/jobs/job_timers.hpp"

#include "store/jobs/cron_runner.hpp"
#include "store/jobs/job_delivery.hpp"
#include "store/jobs/job_dependencies.hpp"
#include "store/jobs/job_retention.hpp"

namespace troupe {

bool job_timers::run_expired_timers(queue_key& queue) {
  for (; transitions_.remaining_steps > 0 && queue->get_next_work_time() <= transitions_.now;
       --transitions_.remaining_steps) {
    const job_queue::next_deadlines due = queue->get_next_deadlines();
    const store_time earliest = due.earliest();
    if (queue->has_unrenewed_leases()) {
      renew_leases(queue);
    } else if (earliest > transitions_.now) {
      cron_runner{transitions_}.reschedule_entries(queue);
    } else if (earliest == due.deadline) {
      const job& overdue = *queue->find_first_deadline();
      if (has_ended(overdue.state()))
        job_retention{transitions_.dependencies}.evict_finished_job(queue, overdue);
      else
        transitions_.finish_job(queue, overdue, job_state::expired);
    } else if (earliest == due.lease) {
      job_delivery{transitions_}.expire_delivery(queue, *queue->find_first(job_state::active));
    } else if (earliest == due.delay) {
      const job& delayed_job = *queue->find_first(job_state::delayed);
      job_status status = delayed_job.status();
      status.state = job_state::ready;
      // If a wall clock step has passed the AT time, the skipped interval does not count as
      // waiting.
      status.set_due_time(status.follows_wall_clock ? transitions_.now : earliest);
      transitions_.set_job_status(queue, delayed_job, status);
    } else if (earliest == due.cron) {
      cron_runner{transitions_}.run_entry(queue, *queue->find_next_cron_entry());
    } else {
      queue.wake_group();
      transitions_.observer.on_work(queue);
    }
  }
  job_dependencies{transitions_}.run_scheduled_checks();
  return transitions_.remaining_steps > 0;
}

void job_timers::invalidate_leases() {
  job_registry& registry = *transitions_.context.jobs;
  ++registry.resume_count;
  registry.resumed_at = transitions_.now;
}

void job_timers::renew_leases(queue_key& queue) {
  const job_registry& registry = *transitions_.context.jobs;
  auto& renewal = queue->lease_renewal;
  if (std::exchange(renewal.running_resume_count, registry.resume_count) != registry.resume_count)
    renewal.cursor = 0;
  for (; transitions_.remaining_steps > 0; --transitions_.remaining_steps) {
    const job* taken = queue->find_after(job_state::active, renewal.cursor);
    if (taken == nullptr) {
      renewal.resume_count = registry.resume_count;
      return;
    }
    renewal.cursor = queue->get_position(*taken);
    job_status status = taken->status();
    job_status::progress restarted = status.run;
    restarted.started = registry.resumed_at;
    status.time =
        job_delivery::get_delivery_deadline(queue, *taken, restarted, registry.resumed_at);
    if (status.time <= taken->time())
      continue;
    // Defer the attempt's TIMEOUT until just after the renewed lease, if it would expire earlier.
    if (const std::chrono::milliseconds timeout{queue->get_setting(*taken, setting::timeout)};
        timeout.count() > 0 && !status.run.is_managed)
      status.run.started = std::max(
          status.run.started,
          std::min(registry.resumed_at, status.time + std::chrono::milliseconds{1} - timeout));
    queue.set_status(*taken, status);
  }
}

} // namespace troupe
