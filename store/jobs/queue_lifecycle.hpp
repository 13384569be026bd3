#pragma once

#include "store/base/error.hpp"
#include "store/jobs/job_transitions.hpp"

namespace troupe {

/// Operations on whole queues: deletion, renaming, and resumption after a restart or promotion.
class queue_lifecycle {
public:
  explicit queue_lifecycle(job_transitions& transitions) : transitions_(transitions) {}

  /// The queue's jobs are unlinked incrementally, as their memory is freed.
  void erase_queue(queue_key& queue);
  /// Fails if workers or other jobs depend on the queue's current name.
  std::expected<void, error> check_movable(const queue_key& queue) const;
  /// Call after `queue` has been given another name.
  void mark_renamed(queue_key& queue);

  /// Raises the last delivery token to the wall time, since a worker may hold a token that a
  /// previous server did not store.
  static void seed_delivery_tokens(store_context& context);
  /// Call after loading or a promotion. Skips the delivery tokens that may have been issued but not
  /// logged, and rebuilds the state that is not stored.
  void resume_queues();

private:
  bool has_unfinished_dependencies(const job_queue& queue) const;
  void resume_queue(queue_key& queue);
  /// In formats 1 and 2, a successor was an attribute of the job that it followed.
  void convert_successor_attributes(queue_key& queue);

  job_transitions& transitions_;
};

} // namespace troupe
