#pragma once

#include "store/jobs/queue_key.hpp"

namespace troupe {

/// Decides how long finished jobs are stored, and evicts them.
class job_retention {
public:
  /// The number of finished jobs that a queue stores although no KEEP applies to them.
  static constexpr std::size_t max_recent_jobs = 10'000;

  explicit job_retention(const dependency_index& dependencies) : dependencies_(dependencies) {}

  /// Whether KEEP applies to `ended`. In formats 1 and 2, a configured KEEP is recognizable only by
  /// its value.
  static bool is_keep_applicable(const job_queue& queue, const job& ended,
                                 const job_status& status);
  /// Deletes a successful job and frees its id, but keeps its result for its dependants.
  static void keep_only_result(queue_key& queue, const job& done);

  /// A job with an unfinished dependant is not evicted, but pinned with the deadline `never`.
  void evict_finished_job(queue_key& queue, const job& ended) const;
  /// Evicts the oldest finished job that no KEEP protects, or the oldest block of
  /// `job_queue::get_succeeded`.
  void trim_history(queue_key& queue) const;

private:
  const dependency_index& dependencies_;
};

} // namespace troupe
