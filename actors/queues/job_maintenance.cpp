#include "actors/queues/job_maintenance.hpp"

#include "actors/keyspace/keyspace_directory.hpp"
#include "store/jobs/job_rules.hpp"

namespace troupe {

job_maintenance::job_maintenance(keyspace_directory& keyspace, job_observer& observer)
    : keyspace_(keyspace), observer_(observer), budget_(keyspace.context()),
      next_slice_([this] { run_slice(); }) {}

std::int64_t job_maintenance::get_excess_payload_bytes() const {
  const std::int64_t bytes = budget_.get_payload_bytes();
  if (bytes == 0 || !keyspace_.limits().check_write(0, write_kind::grows))
    return bytes;
  return budget_.get_excess_payload_bytes(keyspace_.limits().get_memory_limit(),
                                          keyspace_.limits().get_eviction_threshold());
}

void job_maintenance::after_commands() {
  const store_context& context = keyspace_.context();
  if (!context.jobs || next_slice_.due() != instant::max() || context.is_frozen() ||
      keyspace_.is_loading())
    return;
  if (context.jobs->dependencies.has_work() || get_excess_payload_bytes() > 0 ||
      budget_.has_excess_records(keyspace_.limits().get_memory_limit()))
    keyspace_.timers().set(next_slice_, keyspace_.get_batch_time());
}

bool job_maintenance::drop_payloads(std::int64_t bytes, int max_count) {
  if (bytes <= 0 || budget_.get_payload_bytes() == 0 || keyspace_.is_loading() ||
      !keyspace_.limits().check_write(job_transitions::log_bytes_per_call, write_kind::drains))
    return false;
  return budget_.drop_payloads(bytes, max_count);
}

void job_maintenance::run_slice() {
  keyspace_.refresh_time();
  store_context& context = keyspace_.context();
  if (context.is_frozen() || keyspace_.is_loading())
    return;
  if (!keyspace_.limits().check_write(job_transitions::log_bytes_per_call, write_kind::drains))
    return keyspace_.timers().set(next_slice_,
                                  keyspace_.get_batch_time() + job_disk_retry_interval);
  keyspace_.executor().run_timer_callback(nullptr, [&] {
    job_rules{context, observer_}.dependencies().run_pending_checks();
    drop_payloads(get_excess_payload_bytes(), job_history_budget::max_jobs_per_slice);
    budget_.trim_records(keyspace_.limits().get_memory_limit());
  });
  keyspace_.timers().yield();
  keyspace_.finish_work();
}

} // namespace troupe
