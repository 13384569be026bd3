#pragma once

#include <set>
#include <string>

namespace troupe {

class job;
class queue_key;

/// Receives the changes that the job rules make. It must not modify any queue.
class job_observer {
public:
  virtual ~job_observer() = default;

  /// A job was added, or has entered another state.
  virtual void on_state(const queue_key& /*queue*/, const job& /*changed*/) {}
  /// A client is about to delete a job.
  virtual void on_delete(const queue_key& /*queue*/, const job& /*target*/) {}
  /// `job_queue::get_next_work_time` is earlier, although the key has not changed.
  virtual void on_work(const queue_key& /*queue*/) {}
  /// A queue with `setting::renamed` was given this name, or was loaded.
  virtual void on_renamed(const queue_key& /*queue*/) {}

  /// The names passed to `on_renamed`, kept at least while a queue in any database has them.
  std::set<std::string, std::less<>> renamed_queues;
};

} // namespace troupe
