#pragma once

#include "store/jobs/job_transitions.hpp"
#include "store/jobs/parent_resolver.hpp"

namespace troupe {

/// Adds jobs, deduplicates them by ID, ONCE and UNIQUE, and updates existing jobs.
class job_enqueuer {
public:
  explicit job_enqueuer(job_transitions& transitions) : transitions_(transitions) {}

  static std::expected<void, error> check_max_length(const queue_key& queue);

  /// The returned id is valid until `queue` next changes.
  std::expected<job_id, error> add_job(queue_key& queue, const job_request& request);
  /// Like `add_job`, but ignores ONCE.
  std::expected<const job*, error> add_or_merge(queue_key& queue, const job_request& request);
  /// Adds a job without any check. `parents` may be null.
  const job& insert_job(queue_key& queue, const job_request& request,
                        const parent_attributes* parents, bool is_successor);
  /// Applies `changes.options`, `changes.at` and `new_payload`.
  std::expected<job_state, error> update_job(queue_key& queue, const job& changed,
                                             const job_request& changes,
                                             std::optional<std::string_view> new_payload);

private:
  const job* replace_job(queue_key& queue, const job& old, const job_request& request);
  job_status make_initial_status(const queue_key& queue, const job_request& request) const;
  void record_sequence(queue_key& queue, const job_request& request, job_number number);

  job_transitions& transitions_;
};

} // namespace troupe
