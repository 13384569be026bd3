#pragma once

#include "actors/keyspace/keyspace_module.hpp"
#include "actors/runtime/timer_queue.hpp"
#include "store/jobs/job_history_budget.hpp"
#include "store/jobs/job_observer.hpp"

namespace troupe {

class keyspace_directory;

/// Schedules the job work that spans queues: trimming the history of finished jobs, and checking
/// the dependants of changed parents. It runs in slices, and only while there is work.
class job_maintenance final : public keyspace_module {
public:
  job_maintenance(keyspace_directory& keyspace, job_observer& observer);

  void set_history_limit(std::int64_t bytes) { budget_.set_max_bytes(bytes); }

private:
  void after_commands() override;
  bool release_memory(std::int64_t bytes) override { return drop_payloads(bytes); }

  /// Drops about `bytes` of finished jobs' payloads, and returns whether it dropped any. The
  /// current invocation must hold no reference to a finished job.
  bool drop_payloads(std::int64_t bytes, int max_count = INT32_MAX);

  std::int64_t get_excess_payload_bytes() const;
  void run_slice();

  keyspace_directory& keyspace_;
  job_observer& observer_;
  job_history_budget budget_;
  callback_timer next_slice_;
};

} // namespace troupe
