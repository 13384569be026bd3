#include "store/jobs/job_transitions.hpp"

#include "store/jobs/job_history.hpp"
#include "store/jobs/job_retention.hpp"

namespace troupe {

void job_transitions::set_job_status(queue_key& queue, const job& changed,
                                     const job_status& status) {
  const job_state before = changed.state();
  queue.set_status(changed, status);
  if (status.state != before)
    observer.on_state(queue, changed);
}

job_status job_transitions::make_waiting_status(due_time time, job_status status) const {
  const bool is_later = context.clock.resolve(time) > now;
  status.state = is_later ? job_state::delayed : job_state::ready;
  status.set_due_time(is_later ? time : now);
  return status;
}

void job_transitions::record_error(queue_key& queue, const job& failed, std::string_view message) {
  queue.set_attribute(failed, job_error::attribute, append_item(failed, job_error{now, message}));
}

void job_transitions::finish_job(queue_key& queue, const job& ended, job_state state) {
  finish_job(queue, ended, state, ended.status());
}

void job_transitions::finish_job(queue_key& queue, const job& ended, job_state state,
                                 job_status status) {
  status.state = state;
  status.set_due_time(now);
  status.run.deadline = {};
  status.run.cancelling = status.run.awaits_start = status.run.is_successor = false;
  if (state != job_state::dead) {
    // Even with KEEP 0 the job outlives this invocation, so that JOB.WAIT callers can read it.
    if (job_retention::is_keep_applicable(queue.contents(), ended, status))
      status.run.deadline =
          now + std::max(std::chrono::milliseconds{queue->get_setting(ended, setting::keep)},
                         std::chrono::milliseconds{1});
    else if (queue->recent_count() >= job_retention::max_recent_jobs)
      job_retention{dependencies}.evict_finished_job(queue, *queue->find_oldest_recent());
  }
  set_job_status(queue, ended, status);
  queue->activity.count(get_terminal_event(state));
  schedule_dependency_check(ended.number());
  if (const auto unique_key = ended.find_attribute(job_attribute::unique)) [[unlikely]]
    promote_successor(queue, *unique_key);
}

void job_transitions::promote_successor(queue_key& queue, std::string_view unique_key) {
  const job* successor = queue->find_successor(unique_key);
  if (successor == nullptr || queue->find_unique_key_holder(unique_key) != nullptr)
    return;
  job_status status = successor->status();
  status.run.is_successor = false;
  queue.set_status(*successor, status);
  unblock_if_ready(queue, *successor);
}

void job_transitions::unblock_if_ready(queue_key& queue, const job& child) {
  if (child.state() == job_state::blocked && !child.run().is_successor &&
      count_awaited_parents(child) == 0)
    set_job_status(queue, child,
                   make_waiting_status(child.status().get_due_time(), child.status()));
}

void job_transitions::schedule_dependency_check(job_number parent) {
  if (!dependencies.has_dependants(parent)) [[likely]]
    return;
  dependencies.schedule_check(parent);
  scheduled_parents.push_back(parent);
}

} // namespace troupe
