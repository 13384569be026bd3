#include "store/jobs/queue_lifecycle.hpp"

#include "store/jobs/job_dependencies.hpp"
#include "store/jobs/job_enqueuer.hpp"

namespace troupe {

void queue_lifecycle::erase_queue(queue_key& queue) {
  // Dependants in other queues must first record which of their parents here are done.
  const job_queue& erased = queue.contents();
  const auto record_success = [&](dependency_index::edge from,
                                  std::optional<job_number> only_parent) {
    for (auto next = transitions_.dependencies.find_edge(from);
         next && next->parent == only_parent.value_or(next->parent);
         next = transitions_.dependencies.find_edge(dependency_index::get_next_position(*next)))
      if (const job* parent = next->queue != &erased ? erased.find(next->parent) : nullptr;
          parent != nullptr && parent->state() == job_state::done)
        job_dependencies{transitions_}.check_edge(*next);
  };
  const auto pending = transitions_.dependencies.pending | std::views::values |
                       std::views::filter([&](const dependency_index::edge& from) {
                         const job* parent = erased.find(from.parent);
                         return parent != nullptr && parent->state() == job_state::done;
                       }) |
                       std::ranges::to<std::vector>();
  for (const dependency_index::edge& from : pending)
    record_success(from, from.parent);
  if (const auto from = transitions_.dependencies.rescan_from;
      from && erased.get_record_count() > erased.count_unfinished())
    record_success(*from, std::nullopt);
  queue.erase();
  job_dependencies{transitions_}.run_pending_checks();
}

bool queue_lifecycle::has_unfinished_dependencies(const job_queue& queue) const {
  const auto is_unfinished = [](const dependency_index::edge& each) {
    return queue_key::locate(*each.queue) && !has_ended(each.queue->find(each.child)->state());
  };
  bool found = false;
  // Scan the queue's jobs or the server's edges, whichever are fewer.
  if (queue.get_record_count() < transitions_.dependencies.get_edge_count()) {
    queue.for_each_job([&](const job& item) {
      found |= (!has_ended(item.state()) && item.find_attribute(job_attribute::parents)) ||
               transitions_.dependencies.count_unfinished_dependants(item.number()) > 0;
    });
    return found;
  }
  for (auto next = transitions_.dependencies.find_edge({}); next && !found;
       next = transitions_.dependencies.find_edge(dependency_index::get_next_position(*next)))
    found = (next->queue == &queue || queue.find(next->parent) != nullptr) && is_unfinished(*next);
  return found;
}

std::expected<void, error> queue_lifecycle::check_movable(const queue_key& queue) const {
  if (queue->count(job_state::active) > 0)
    return make_error("cannot rename, move or copy queue '{}': it has {} active jobs",
                      queue.name().substr(0, max_job_name_bytes), queue->count(job_state::active));
  if (has_unfinished_dependencies(queue.contents()))
    return make_error(
        "cannot rename, move or copy queue '{}': it has unfinished AFTER dependencies",
        queue.name().substr(0, max_job_name_bytes));
  return {};
}

void queue_lifecycle::mark_renamed(queue_key& queue) {
  if (setting_values settings = queue->settings(); settings[setting::renamed] == 0) {
    settings.set(setting::renamed, 1);
    queue.configure(settings, queue->events_key());
  }
  transitions_.observer.on_renamed(queue);
}

void queue_lifecycle::seed_delivery_tokens(store_context& context) {
  context.last_token = std::max<std::uint64_t>(context.last_token,
                                               context.get_wall_time().time_since_epoch().count());
}

void queue_lifecycle::resume_queues() {
  // More tokens than the unsynced tail of a log can hold.
  constexpr std::uint64_t skipped_token_count = 100'000'000;
  store_context& context = transitions_.context;
  if (context.last_job > 0)
    context.last_token += skipped_token_count;
  seed_delivery_tokens(context);
  // Pending dependency checks are not stored, so every edge is checked again.
  if (!transitions_.dependencies.empty())
    transitions_.dependencies.rescan_from.emplace();
  for (const job_queue* flagged : context.jobs->queues_to_resume)
    if (auto queue = queue_key::locate(*flagged))
      resume_queue(*queue);
}

void queue_lifecycle::resume_queue(queue_key& queue) {
  if (queue->settings()[setting::renamed] != 0)
    transitions_.observer.on_renamed(queue);
  if (queue->has_successor_attributes())
    convert_successor_attributes(queue);
}

void queue_lifecycle::convert_successor_attributes(queue_key& queue) {
  std::vector<const job*> holders;
  queue->for_each_job([&](const job& item) {
    if (item.find_attribute(job_attribute::successor))
      holders.push_back(&item);
  });
  std::ranges::sort(holders, {}, &job::number);
  for (const job* holder : holders) {
    record_reader in{holder->get_attribute(job_attribute::successor)};
    const store_time due{std::chrono::milliseconds{in.number()}};
    job_request request{job_template::decode(in.text())};
    request.at = due;
    job_enqueuer{transitions_}.insert_job(queue, request, nullptr,
                                          queue->find_unique_key_holder(request.unique) != nullptr);
    queue.set_attribute(*holder, job_attribute::successor, std::nullopt);
  }
}

} // namespace troupe
