#pragma once

#include "store/jobs/job.hpp"
#include "store/jobs/rate_window.hpp"
#include "store/jobs/record_table.hpp"
#include "store/jobs/time_position.hpp"

#include <boost/container/static_vector.hpp>

namespace troupe {

/// A lower rank is delivered first.
inline std::uint64_t get_rank(const job& item) {
  return std::int64_t{INT32_MAX} - item.priority();
}

inline sort_key dispatch_order(const job& waiting) {
  return make_sort_key(get_rank(waiting), waiting.number());
}

inline job_number get_job_number(const job& item) {
  return item.number();
}

/// The jobs of one tenant.
struct tenant_group : named_record {
  using named_record::named_record;

  static sort_key scheduling_order(const tenant_group& group) {
    return make_sort_key(group.rank, group.sequence_number);
  }
  static sort_key wakeup_order(const tenant_group& group) {
    return make_time_position(group.wakes_at, group.index);
  }

  std::uint32_t index = 0;
  /// Its ready jobs, unless it runs in arrival order.
  ordered_set<job, dispatch_order> ready;
  /// All its unfinished jobs, if it runs in arrival order.
  ordered_set<job, get_job_number> fifo;
  std::size_t active = 0;
  /// The number of its jobs in any state.
  std::size_t member_count = 0;
  /// Its scheduling order: the rank of its next job, then a round-robin sequence number. The latter
  /// is 0 from a delivery until the group is runnable again; otherwise it is kept while the group
  /// has no next job.
  std::uint64_t rank = 0;
  std::uint64_t sequence_number = 0;
  rate_window deliveries;
  /// When `deliveries` must next be trimmed, or zero.
  store_time wakes_at;
};

/// The limits of each group. Ungrouped jobs are scheduled as one group without limits.
struct group_limits {
  bool operator==(const group_limits&) const = default;
  bool in_arrival_order() const { return concurrency == 1; }

  std::size_t concurrency = 0;
  rate_limit rate;
};

/// Selects the next job of a queue: by priority, then round robin over tenant groups.
///
/// Invariant: `runnable_groups_` holds exactly the groups that can deliver a job now.
/// Invariant: a group exists while it has members or deliveries that count against its rate.
class group_scheduler {
public:
  static constexpr std::size_t max_groups = (std::size_t{1} << job::group_bits) - 1;

  const group_limits& limits() const { return limits_; }
  const named_table<tenant_group>& groups() const { return groups_; }
  tenant_group& get_group(const job& member) const {
    return member.group() == 0 ? ungrouped_ : *by_index_[member.group() - 1];
  }
  /// Null if no group can deliver.
  const job* get_next_job() const {
    return runnable_groups_.empty() ? nullptr : find_next_job(*runnable_groups_.front());
  }
  /// Counts a group's ready jobs, or all its waiting jobs if it runs in arrival order.
  std::size_t count_waiting_jobs(const tenant_group& group) const;
  /// Why the waiting jobs are not delivered: none, concurrency, rate or order.
  std::string_view get_throttle_reason(const tenant_group& group) const;

  /// The number of jobs that are prefetched together.
  static constexpr std::size_t batch_size = 32;
  using job_batch = boost::container::static_vector<job*, batch_size>;
  /// Prefetches and returns the jobs that are likely to be next, at most one per group.
  job_batch prefetch_next(std::size_t count) const;

  /// Finds or creates the group `name`. The caller must then add a member or a delivery.
  tenant_group& open_group(std::string_view name, bool generation);
  /// Call `unlink_job` before a job's status changes, then `link_job` and `update_group`.
  void unlink_job(job& member);
  void link_job(job& member);
  /// Call at a delivery from `group`, which then moves behind the other groups.
  void dequeue_group(tenant_group& group);
  /// Reindexes `group`, or destroys it if it has neither members nor deliveries.
  void update_group(tenant_group& group);

  /// If `in_arrival_order` changes, unlink every job first. Call `update_all_groups` afterwards.
  void set_limits(group_limits limits) { limits_ = limits; }
  void update_all_groups();

  /// The earliest `tenant_group::wakes_at`, or `never`.
  store_time get_next_wakeup() const {
    return rate_limited_groups_.empty() ? never : rate_limited_groups_.front()->wakes_at;
  }
  void wake_next_group(store_time now);

  bool free_incrementally(std::size_t& budget) noexcept;

private:
  bool in_arrival_order(const tenant_group& group) const {
    return group.index != 0 && limits_.in_arrival_order();
  }
  const job* find_next_job(const tenant_group& group) const;
  void prefetch_tree_nodes(std::span<job* const> members) const;
  void flush_pending_inserts();
  void update_wakeup(tenant_group& group);

  template <class T>
  using list = std::vector<T, counted_allocator<T>>;

  group_limits limits_;
  mutable tenant_group ungrouped_{""};
  named_table<tenant_group> groups_;
  list<tenant_group*> by_index_;
  list<std::uint32_t> free_indexes_;
  ordered_set<tenant_group, tenant_group::scheduling_order> runnable_groups_;
  ordered_set<tenant_group, tenant_group::wakeup_order> rate_limited_groups_;
  /// Ready jobs that are not next in their groups and not yet in `tenant_group::ready`. With many
  /// groups each insertion misses the cache, so they are batched.
  list<job*> pending_inserts_;
  std::uint64_t last_sequence_number_ = 0;
};

} // namespace troupe
