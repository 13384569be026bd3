#include "store/jobs/dependency_index.hpp"

#include "store/jobs/job_history.hpp"

namespace troupe {

std::size_t dependency_index::count_unfinished_dependants(job_number parent) const {
  const auto found = unfinished_counts_.find(parent);
  return found != unfinished_counts_.end() ? found->second : 0;
}

std::optional<dependency_index::edge> dependency_index::find_edge(const edge& from) const {
  const auto found = edges_.lower_bound(from);
  return found != edges_.end() ? std::optional{*found} : std::nullopt;
}

std::optional<dependency_index::edge> dependency_index::find_edge(const edge& from,
                                                                  job_number parent) const {
  const auto found = find_edge(from);
  return found && found->parent == parent ? found : std::nullopt;
}

void dependency_index::update_child(const job_queue& queue, const job& child,
                                    std::optional<job_state> before,
                                    std::optional<job_state> after) {
  const auto has_edges = [](std::optional<job_state> state) {
    return state && state != job_state::done;
  };
  const auto is_unfinished = [](std::optional<job_state> state) {
    return state && !has_ended(*state);
  };
  if (has_edges(before) == has_edges(after) && is_unfinished(before) == is_unfinished(after))
    return;
  const std::string_view parents = child.get_attribute(job_attribute::parents);
  edge each{.child = child.number(), .queue = &queue};
  for (record_reader in{parents}; !in.done(); ++each.index) {
    each.offset = parents.size() - in.rest().size();
    each.parent = job_parent::read(in).number;
    if (is_unfinished(after) && !is_unfinished(before))
      ++unfinished_counts_[each.parent];
    else if (is_unfinished(before) && !is_unfinished(after) &&
             --unfinished_counts_[each.parent] == 0)
      unfinished_counts_.erase(each.parent);
    if (has_edges(after) && !has_edges(before))
      edges_.insert(each);
    else if (has_edges(before) && !has_edges(after))
      edges_.erase(each);
    if (before && !is_unfinished(after))
      update_pending(each.parent);
  }
}

/// A pinned parent is checked when its last unfinished dependant ends, and when its last edge is
/// removed.
void dependency_index::update_pending(job_number parent) {
  const bool is_pinned = find_pinned(parent) != nullptr;
  if (is_pinned && count_unfinished_dependants(parent) == 0)
    pending.try_emplace(parent, edge{.parent = parent, .child = UINT64_MAX});
  else if (!is_pinned && !has_dependants(parent))
    pending.erase(parent);
}

void dependency_index::pin(const job_queue& queue, job_number parent) {
  pinned_.emplace(parent, &queue);
  update_pending(parent);
}

void dependency_index::unpin(const job_queue& queue, job_number parent) {
  pinned_.erase(std::pair{parent, &queue});
  update_pending(parent);
}

const job_queue* dependency_index::find_pinned(job_number parent) const {
  const auto found = pinned_.lower_bound(std::pair<job_number, const job_queue*>{parent, nullptr});
  return found != pinned_.end() && found->first == parent ? found->second : nullptr;
}

} // namespace troupe
