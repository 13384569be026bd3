#include "store/jobs/job_dependencies.hpp"

#include "store/jobs/job_retention.hpp"
#include "store/jobs/parent_resolver.hpp"

namespace troupe {

namespace {

job_parent read_parent(const job& child, std::size_t offset) {
  record_reader in{child.get_attribute(job_attribute::parents).substr(offset)};
  return job_parent::read(in);
}

} // namespace

void job_dependencies::run_scheduled_checks() {
  while (!transitions_.scheduled_parents.empty() && transitions_.remaining_steps > 0) {
    const job_number parent = transitions_.scheduled_parents.back();
    transitions_.scheduled_parents.pop_back();
    check_dependants(parent);
  }
}

void job_dependencies::run_pending_checks() {
  while (transitions_.remaining_steps > 0 && transitions_.dependencies.has_work()) {
    if (!transitions_.dependencies.pending.empty())
      check_dependants(transitions_.dependencies.pending.begin()->first);
    else
      rescan_next_edge();
  }
}

void job_dependencies::check_dependants(job_number parent) {
  auto& pending = transitions_.dependencies.pending;
  for (; transitions_.remaining_steps > 0 && pending.contains(parent);
       --transitions_.remaining_steps) {
    if (const auto next = transitions_.dependencies.find_edge(pending[parent], parent)) {
      check_edge(*next);
      if (const auto cursor = pending.find(parent); cursor != pending.end())
        cursor->second = dependency_index::get_next_position(*next);
    } else {
      pending.erase(parent);
      release_pinned_parent(parent);
    }
  }
}

void job_dependencies::rescan_next_edge() {
  auto& cursor = transitions_.dependencies.rescan_from;
  const auto next = cursor.and_then([this](const dependency_index::edge& from) {
    return transitions_.dependencies.find_edge(from);
  });
  if (next)
    check_edge(*next);
  cursor = next.transform(dependency_index::get_next_position);
  --transitions_.remaining_steps;
}

void job_dependencies::release_pinned_parent(job_number parent) {
  const job_queue* owner = transitions_.dependencies.find_pinned(parent);
  if (owner == nullptr || transitions_.dependencies.count_unfinished_dependants(parent) > 0)
    return;
  auto queue = queue_key::locate(*owner);
  if (!queue)
    return transitions_.dependencies.unpin(*owner, parent);
  if (const job& pinned = *owner->find(parent);
      !pinned.run().is_deleted || !transitions_.dependencies.has_dependants(parent))
    job_retention{transitions_.dependencies}.evict_finished_job(*queue, pinned);
}

void job_dependencies::check_edge(const dependency_index::edge& checked) {
  auto located = queue_key::locate(*checked.queue);
  if (!located)
    return;
  queue_key& queue = *located;
  const job& child = *queue->find(checked.child);
  const bool is_blocked = child.state() == job_state::blocked;
  if ((!is_blocked && !child.find_attribute(job_attribute::revival)) ||
      !is_parent_awaited(child, checked.index))
    return;
  const job_parent recorded = read_parent(child, checked.offset);
  job_parent parent = recorded;
  const job* found =
      parent_resolver{transitions_.observer}.find_parent(queue.get_database(), parent);
  if (is_dependency_satisfied(found,
                              queue->get_setting(child, setting::ignore_parent_failure) != 0)) {
    queue.mark_parent_ended(child, checked.index);
  } else if (found == nullptr || has_failed(found->state())) {
    if (is_blocked)
      fail_for_parent(queue, child, recorded);
    return;
  }
  if (is_blocked)
    transitions_.unblock_if_ready(queue, child);
  else
    try_revive(queue, child, checked);
}

void job_dependencies::fail_for_parent(queue_key& queue, const job& child,
                                       const job_parent& parent) {
  transitions_.record_error(
      queue, child,
      parent_resolver{transitions_.observer}.describe_failure(queue.get_database(), parent));
  queue.set_attribute(child, job_attribute::revival,
                      job_revival{child.status().get_due_time(), child.run().deadline}.encode());
  transitions_.finish_job(queue, child, job_state::dead);
}

void job_dependencies::try_revive(queue_key& queue, const job& child,
                                  const dependency_index::edge& changed) {
  const std::string_view parents = child.get_attribute(job_attribute::parents);
  const auto has_failed_parent = [&](std::string_view part, std::size_t index) {
    for (record_reader in{part}; !in.done(); ++index) {
      job_parent parent = job_parent::read(in);
      if (!is_parent_awaited(child, index))
        continue;
      --transitions_.remaining_steps;
      if (const job* found =
              parent_resolver{transitions_.observer}.find_parent(queue.get_database(), parent);
          found == nullptr || has_failed(found->state()))
        return true;
    }
    return false;
  };
  if (has_failed_parent(parents.substr(changed.offset), changed.index) ||
      has_failed_parent(parents.substr(0, changed.offset), 0))
    return;

  const job_revival revival = job_revival::decode(child.get_attribute(job_attribute::revival));
  queue.set_attribute(child, job_attribute::revival, std::nullopt);
  if (const job* holder = queue->find_unique_key_holder(child.get_attribute(job_attribute::unique)))
    return transitions_.record_error(
        queue, child,
        fmt::format(
            "it was not retried with its parent, because its unique key now belongs to job '{}'",
            std::string_view{job_id{*holder}}));
  job_status status{.state = job_state::blocked,
                    .priority = child.priority(),
                    .run = {.deadline = revival.deadline}};
  status.set_due_time(revival.due);
  transitions_.set_job_status(queue, child, status);
  transitions_.unblock_if_ready(queue, child);
  transitions_.schedule_dependency_check(child.number());
}

} // namespace troupe
