#pragma once

#include "store/jobs/dependency_index.hpp"
#include "store/jobs/size_ranking.hpp"
#include "store/keys/store_context.hpp"

#include <set>

namespace troupe {

/// The indexes that span all queues of a dataset.
struct job_registry {
  dependency_index dependencies;
  /// The payloads of the jobs for which `is_history` holds.
  size_ranking history_payloads;
  /// The records of those jobs that no KEEP protects, and the numbers of evicted jobs.
  size_ranking history_records;
  /// The queues that `queue_lifecycle::resume_queues` must visit: renamed ones, and those with
  /// successor attributes.
  std::set<const job_queue*> queues_to_resume;
  /// Incremented at each restart, promotion and end of a pause, when every lease must be renewed.
  std::uint32_t resume_count = 0;
  store_time resumed_at;
};

inline job_registry& get_job_registry(store_context& context) {
  if (!context.jobs) [[unlikely]]
    context.jobs = std::make_shared<job_registry>();
  return *context.jobs;
}

} // namespace troupe
