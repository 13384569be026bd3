#include "store/jobs/group_scheduler.hpp"

namespace troupe {

namespace {

/// The rank of a group that keeps its sequence number, but has no deliverable job.
constexpr std::uint64_t unscheduled_rank = UINT64_MAX;

bool is_scheduled(const tenant_group& group) {
  return group.sequence_number != 0 && group.rank != unscheduled_rank;
}

} // namespace

tenant_group& group_scheduler::open_group(std::string_view name, bool generation) {
  if (name.empty())
    return ungrouped_;
  if (tenant_group* found = groups_.find(name))
    return *found;
  if (free_indexes_.empty()) {
    expect(by_index_.size() < max_groups, "a queue has fewer than max_groups groups");
    by_index_.push_back(nullptr);
    free_indexes_.push_back(by_index_.size());
  }
  auto* new_group = new tenant_group{name};
  new_group->set_generation(generation);
  new_group->index = free_indexes_.back();
  free_indexes_.pop_back();
  by_index_[new_group->index - 1] = new_group;
  groups_.insert(*new_group);
  return *new_group;
}

void group_scheduler::unlink_job(job& member) {
  if (has_ended(member.state()))
    return;
  tenant_group& group = get_group(member);
  group.active -= member.state() == job_state::active;
  if (in_arrival_order(group)) {
    group.fifo.erase(member);
  } else if (member.state() == job_state::ready) {
    if (!pending_inserts_.empty())
      flush_pending_inserts();
    group.ready.erase(member);
  }
}

void group_scheduler::link_job(job& member) {
  if (has_ended(member.state()))
    return;
  tenant_group& group = get_group(member);
  group.active += member.state() == job_state::active;
  if (in_arrival_order(group))
    return group.fifo.insert(member);
  if (member.state() != job_state::ready)
    return;
  if (group.index == 0 || group.ready.empty() || dispatch_order(member) < group.ready.front_key())
    return group.ready.insert(member);
  pending_inserts_.push_back(&member);
  if (pending_inserts_.size() == batch_size)
    flush_pending_inserts();
}

void group_scheduler::prefetch_tree_nodes(std::span<job* const> members) const {
  for (const std::size_t level : {2, 1, 0})
    for (job* member : members)
      get_group(*member).ready.prefetch_node(*member, level);
}

void group_scheduler::flush_pending_inserts() {
  constexpr std::size_t stride = 8; // The stride of the first pass of a leaf search.
  prefetch_tree_nodes(pending_inserts_);
  for (job* member : pending_inserts_) {
    const auto others = get_group(*member).ready.neighbours(*member);
    for (std::size_t index = stride - 1; index < others.size(); index += stride)
      prefetch_address(others[index]);
  }
  for (job* member : pending_inserts_)
    get_group(*member).ready.insert(*member);
  pending_inserts_.clear();
}

group_scheduler::job_batch group_scheduler::prefetch_next(std::size_t count) const {
  job_batch next;
  if (runnable_groups_.size() < 2)
    return next;
  runnable_groups_.visit_first(std::min(count, batch_size), [&](const tenant_group* group) {
    prefetch_object(*group);
    if (job* first = in_arrival_order(*group) ? group->fifo.front() : group->ready.front()) {
      prefetch_address(first);
      next.push_back(first);
    }
  });
  prefetch_tree_nodes({next.data(), next.size()});
  for (job* member : next) {
    const auto others = get_group(*member).ready.neighbours(*member);
    for (const job* following : others.first(std::min<std::size_t>(others.size(), 2)))
      prefetch_address(following);
  }
  return next;
}

const job* group_scheduler::find_next_job(const tenant_group& group) const {
  if (group.index != 0 && ((limits_.concurrency > 0 && group.active >= limits_.concurrency) ||
                           group.deliveries.is_full(limits_.rate)))
    return nullptr;
  if (!in_arrival_order(group))
    return group.ready.front();
  const job* oldest = group.fifo.front();
  return oldest != nullptr && oldest->state() == job_state::ready ? oldest : nullptr;
}

std::size_t group_scheduler::count_waiting_jobs(const tenant_group& group) const {
  if (in_arrival_order(group))
    return group.fifo.size() - group.active;
  return group.ready.size() + std::ranges::count(pending_inserts_, group.index, &job::group);
}

std::string_view group_scheduler::get_throttle_reason(const tenant_group& group) const {
  if (find_next_job(group) != nullptr || count_waiting_jobs(group) == 0)
    return "none";
  if (limits_.concurrency > 0 && group.active >= limits_.concurrency)
    return "concurrency";
  return group.deliveries.is_full(limits_.rate) ? "rate" : "order";
}

void group_scheduler::dequeue_group(tenant_group& group) {
  if (is_scheduled(group))
    runnable_groups_.erase(group);
  group.sequence_number = 0;
}

void group_scheduler::update_group(tenant_group& group) {
  if (const job* next = find_next_job(group); next == nullptr) {
    // It keeps its sequence number: only a delivery moves a group behind the others.
    if (is_scheduled(group))
      runnable_groups_.erase(group);
    group.rank = unscheduled_rank;
  } else if (const auto rank = in_arrival_order(group)
                                   ? get_rank(*next)
                                   : static_cast<std::uint64_t>(group.ready.front_key() >> 64);
             group.sequence_number == 0 || group.rank != rank) {
    if (is_scheduled(group))
      runnable_groups_.erase(group);
    else if (group.sequence_number == 0)
      group.sequence_number = ++last_sequence_number_;
    group.rank = rank;
    runnable_groups_.insert(group);
  }
  if (group.index == 0)
    return;
  update_wakeup(group);
  if (group.member_count == 0 && group.deliveries.empty()) {
    groups_.erase(group);
    by_index_[group.index - 1] = nullptr;
    free_indexes_.push_back(group.index);
    delete &group;
  }
}

void group_scheduler::update_wakeup(tenant_group& group) {
  const rate_window& window = group.deliveries;
  const store_time time = window.empty()                 ? store_time{}
                          : window.is_full(limits_.rate) ? window.get_reopen_time(limits_.rate)
                                                         : window.get_empty_time(limits_.rate);
  if (time == group.wakes_at)
    return;
  if (group.wakes_at != store_time{})
    rate_limited_groups_.erase(group);
  group.wakes_at = time;
  if (time != store_time{})
    rate_limited_groups_.insert(group);
}

void group_scheduler::update_all_groups() {
  for (tenant_group* group : by_index_)
    if (group != nullptr)
      update_group(*group);
}

void group_scheduler::wake_next_group(store_time now) {
  tenant_group& group = *rate_limited_groups_.front();
  group.deliveries.expire_through(now - limits_.rate.period);
  update_group(group);
}

bool group_scheduler::free_incrementally(std::size_t& budget) noexcept {
  for (; !by_index_.empty(); by_index_.pop_back(), --budget) {
    tenant_group* group = by_index_.back();
    if (group != nullptr &&
        !(group->ready.free_incrementally(budget) && group->fifo.free_incrementally(budget)))
      return false;
    if (budget == 0)
      return false;
    delete group;
  }
  return ungrouped_.ready.free_incrementally(budget) &&
         runnable_groups_.free_incrementally(budget) &&
         rate_limited_groups_.free_incrementally(budget) &&
         groups_.free_incrementally(budget, [](tenant_group*) {});
}

} // namespace troupe
