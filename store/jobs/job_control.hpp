#pragma once

#include "store/base/error.hpp"
#include "store/jobs/job_transitions.hpp"

#include <absl/functional/function_ref.h>

namespace troupe {

/// Whether the client may read the queue of the given name.
using queue_visibility = absl::FunctionRef<bool(std::string_view)>;

struct redrive_result {
  /// Includes the revived dependants in the same queue.
  std::size_t retried = 0;
  /// The position of the last job that was tried.
  sort_key position = 0;
};

/// Cancels, retries and deletes jobs at a client's request.
class job_control {
public:
  explicit job_control(job_transitions& transitions) : transitions_(transitions) {}

  job_state cancel_job(queue_key& queue, const job& cancelled_job);
  std::expected<job_state, error> retry_job(queue_key& queue, const job& failed,
                                            queue_visibility may_read);
  void erase_job(queue_key& queue, const job& target);
  /// Deletes up to `limit` jobs in `state`, oldest first, and returns their number.
  std::size_t purge_jobs(queue_key& queue, job_state state, std::size_t limit);
  /// Retries the dead jobs after position `after`, skipping those that cannot be retried, until the
  /// queue is full.
  redrive_result redrive_jobs(queue_key& queue, sort_key after, std::size_t max_tried,
                              std::size_t max_retried);

private:
  /// The result of a successful job is kept for its dependants.
  void remove_job(queue_key& queue, const job& target);

  job_transitions& transitions_;
};

} // namespace troupe
