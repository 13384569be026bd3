#pragma once

#include "outcome_reporter.hpp"
#include "prefetch_estimator.hpp"

#include <deque>

namespace troupe::sdk::detail {

/// The jobs that may start as soon as a slot is free. It releases those that wait too long.
/// Requires the worker's lock.
///
/// Invariant: prefetched jobs come after all others.
class job_buffer {
public:
  job_buffer(outcome_reporter& reporter, prefetch_estimator& prefetch, wakeup_timer& wakeup)
      : reporter_(reporter), prefetch_(prefetch), wakeup_(wakeup) {}

  std::size_t size() const { return jobs_.size(); }
  bool is_empty() const { return jobs_.empty(); }

  void push(const delivery_ptr& job);
  /// Requires a job. If that is prefetched and overdue, releases the prefetched jobs and returns
  /// null.
  delivery_ptr pop(clock::time_point now);

  void release_all_jobs();
  /// Releases those of `queue`, or of every queue if that is null.
  void release_prefetched_jobs(const std::string* queue = nullptr);
  void release_overdue_jobs(clock::time_point now, std::size_t free_slot_count);

private:
  outcome_reporter& reporter_;
  prefetch_estimator& prefetch_;
  wakeup_timer& wakeup_;
  std::deque<delivery_ptr> jobs_;
  /// When `release_overdue_jobs` next scans `jobs_`.
  clock::time_point next_scan_at_ = clock::time_point::max();
};

} // namespace troupe::sdk::detail
