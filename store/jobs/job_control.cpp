#include "store/jobs/job_control.hpp"

#include "store/jobs/job_dependencies.hpp"
#include "store/jobs/job_enqueuer.hpp"
#include "store/jobs/job_retention.hpp"
#include "store/jobs/parent_resolver.hpp"

namespace troupe {

job_state job_control::cancel_job(queue_key& queue, const job& cancelled_job) {
  // A job that died because of a parent could still be revived, so it can be cancelled.
  if (cancelled_job.find_attribute(job_attribute::revival))
    queue.set_attribute(cancelled_job, job_attribute::revival, std::nullopt);
  else if (has_ended(cancelled_job.state()) || cancelled_job.run().cancelling)
    return cancelled_job.state();
  if (cancelled_job.state() == job_state::active) {
    job_status status = cancelled_job.status();
    status.run.cancelling = true;
    transitions_.set_job_status(queue, cancelled_job, status);
    return job_state::active;
  }
  transitions_.finish_job(queue, cancelled_job, job_state::cancelled);
  job_dependencies{transitions_}.run_scheduled_checks();
  return job_state::cancelled;
}

std::expected<job_state, error> job_control::retry_job(queue_key& queue, const job& failed,
                                                       queue_visibility may_read) {
  // Retrying its parent may have revived it already.
  if (failed.state() == job_state::blocked && failed.find_attribute(job_attribute::parents) &&
      failed.find_attribute(job_attribute::errors))
    return job_state::blocked;
  if (!has_failed(failed.state()))
    return make_error("only a dead, cancelled or expired job can be retried, and this one is {}",
                      get_state_name(failed.state()));
  if (failed.run().is_payload_dropped)
    return error{
        "the job's payload was dropped to free memory; set one with JOB.UPDATE ... PAYLOAD first"};
  if (const job* holder =
          queue->find_unique_key_holder(failed.get_attribute(job_attribute::unique)))
    return make_error("UNIQUE key '{}' is held by job '{}'",
                      failed.get_attribute(job_attribute::unique),
                      std::string_view{job_id{*holder}});
  TRY(job_enqueuer::check_max_length(queue));
  const parent_attributes parents =
      parent_resolver{transitions_.observer}.find_surviving_parents(queue, failed);
  if (parents.failed) {
    job_parent current = *parents.failed;
    parent_resolver{transitions_.observer}.find_parent(queue.get_database(), current);
    return make_error(
        "{}; retry or delete that one first",
        may_read(current.queue)
            ? parent_resolver{transitions_.observer}.describe_failure(queue.get_database(), current)
            : describe_parent(*parents.failed) + std::string{hidden_parent_state});
  }

  job_status status{.priority = failed.priority()};
  status.set_due_time(transitions_.now);
  if (const auto revival = failed.find_attribute(job_attribute::revival)) {
    status.set_due_time(job_revival::decode(*revival).due);
    queue.set_attribute(failed, job_attribute::revival, std::nullopt);
  }
  for (const auto& [attribute, bytes] :
       {std::pair<job_attribute, std::string_view>{job_attribute::parents, parents.list.bytes},
        {job_attribute::awaited_parents, parents.awaited.bits}})
    if (bytes != failed.get_attribute(attribute))
      queue.set_attribute(failed, attribute, bytes.empty() ? std::nullopt : std::optional{bytes});
  status = transitions_.make_waiting_status(status.get_due_time(), status);
  if (parents.awaited.count > 0)
    status.state = job_state::blocked;
  transitions_.set_job_status(queue, failed, status);
  transitions_.unblock_if_ready(queue, failed);
  const job_state state = failed.state();
  transitions_.schedule_dependency_check(failed.number());
  job_dependencies{transitions_}.run_scheduled_checks();
  return state;
}

void job_control::remove_job(queue_key& queue, const job& target) {
  transitions_.observer.on_delete(queue, target);
  if (target.state() == job_state::done &&
      transitions_.dependencies.has_dependants(target.number()))
    return job_retention::keep_only_result(queue, target);
  const std::string unique_key{target.get_attribute(job_attribute::unique)};
  transitions_.schedule_dependency_check(target.number());
  queue.remove(target);
  if (!unique_key.empty())
    transitions_.promote_successor(queue, unique_key);
}

void job_control::erase_job(queue_key& queue, const job& target) {
  remove_job(queue, target);
  job_dependencies{transitions_}.run_scheduled_checks();
}

std::size_t job_control::purge_jobs(queue_key& queue, job_state state, std::size_t limit) {
  std::size_t purged = 0;
  // Successors that enter `state` during the purge are not counted.
  limit = std::min(limit, queue->count(state));
  for (; purged < limit && queue->count(state) > 0; ++purged)
    remove_job(queue, *queue->find_first(state));
  job_dependencies{transitions_}.run_scheduled_checks();
  return purged;
}

redrive_result job_control::redrive_jobs(queue_key& queue, sort_key after, std::size_t max_tried,
                                         std::size_t max_retried) {
  redrive_result step{.position = after};
  for (; max_tried > 0 && step.retried < max_retried && job_enqueuer::check_max_length(queue);
       --max_tried) {
    const job* next = queue->find_after(job_state::dead, step.position);
    if (next == nullptr)
      break;
    step.position = queue->get_position(*next);
    const std::size_t dead_before = queue->count(job_state::dead);
    if (retry_job(queue, *next, [](std::string_view) { return false; }))
      step.retried += std::max<std::size_t>(
          dead_before - std::min(dead_before, queue->count(job_state::dead)), 1);
  }
  return step;
}

} // namespace troupe
