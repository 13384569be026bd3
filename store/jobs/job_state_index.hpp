#pragma once

#include "store/base/store_clock.hpp"
#include "store/jobs/group_scheduler.hpp"

namespace troupe {

inline sort_key listing_order(const job& item) {
  return make_time_position(item.time(), item.number());
}

/// The jobs of a queue by state, each state in order of position. It owns no job.
class job_state_index {
public:
  using job_set = ordered_set<job, listing_order>;

  /// The time of a job's state, on the store clock.
  static store_time get_time(const job& item, const store_clock& clock) {
    return item.follows_wall_clock() ? clock.resolve(item.status().get_due_time()) : item.time();
  }
  /// The cursor of a job: `get_time`, then the job number.
  static sort_key get_position(const job& item, const store_clock& clock) {
    return make_time_position(std::max(get_time(item, clock), store_time{}), item.number());
  }

  std::size_t count(job_state state) const {
    const auto& [primary, secondary] = get_sets(state);
    return primary.size() + secondary.size();
  }
  /// The number of evictable finished jobs that have no KEEP deadline.
  std::size_t count_recent() const;

  // These return null if there is no such job.
  const job* find_first(job_state state, const store_clock& clock) const {
    const auto& [primary, secondary] = get_sets(state);
    return pick_earlier(primary.front(), secondary.front(), clock);
  }
  const job* find_after(job_state state, sort_key position, const store_clock& clock) const;
  const job* find_before(job_state state, sort_key position, const store_clock& clock) const;
  const job* find_oldest_recent(const store_clock& clock) const;

  const job_set& get_ready_jobs() const { return get_sets(job_state::ready)[0]; }
  /// The set in which a job with the status of `item` belongs.
  job_set& get_set(const job& item) {
    return sets_[static_cast<std::size_t>(item.state())]
                [has_ended(item.state()) ? item.has_deadline() : item.follows_wall_clock()];
  }
  /// Calls `visit` for each set until it returns false, and returns whether it never did.
  bool visit_sets(const auto& visit) {
    return std::ranges::all_of(sets_, [&](auto& pair) { return visit(pair[0]) && visit(pair[1]); });
  }

private:
  static const job* pick_earlier(const job* a, const job* b, const store_clock& clock) {
    return a == nullptr || (b != nullptr && get_position(*b, clock) < get_position(*a, clock)) ? b
                                                                                               : a;
  }
  const std::array<job_set, 2>& get_sets(job_state state) const {
    return sets_[static_cast<std::size_t>(state)];
  }

  /// By state. The secondary set has the finished jobs that are kept until a deadline, or the
  /// waiting jobs that follow the wall clock.
  std::array<std::array<job_set, 2>, job_state_names.size()> sets_;
};

} // namespace troupe
