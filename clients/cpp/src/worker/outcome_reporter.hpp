#pragma once

#include "lease_manager.hpp"

namespace troupe::sdk::detail {

/// Sends each delivery's JOB.ACK, JOB.FAIL or JOB.RELEASE, and retries until the server has
/// answered it. Requires the worker's lock.
class outcome_reporter {
public:
  outcome_reporter(worker_channel& channel, wakeup_timer& wakeup, worker_log& log,
                   lease_manager& leases, worker_events& events)
      : channel_(channel), wakeup_(wakeup), log_(log), leases_(leases), events_(events) {}

  bool has_pending_settlements() const { return !unsettled_jobs_.empty(); }
  std::size_t get_retry_count() const { return retries_.size(); }

  /// `result` is from the job's handler. It is discarded if the job was already released.
  void report_handler_result(const delivery_ptr& job, settlement result);
  void release_job(const delivery_ptr& job, std::string reason = {});
  void send_due_retries(clock::time_point now);
  /// Logs and reports the settlements that have no reply.
  void abandon_settlements();

private:
  struct settlement_retry {
    delivery_ptr job;
    settlement content;
    clock::time_point due_at;
  };

  void start_settlement(const delivery_ptr& job, settlement content);
  void send_settlement(const delivery_ptr& job, settlement content);
  void handle_error(const delivery_ptr& job, settlement content, const value& error,
                    bool exceeded_limit);
  void finish_settlement(const delivery_ptr& job, attempt_outcome outcome, std::string reason);
  void log_lost_result(const delivery& job, const std::string& reason);

  worker_channel& channel_;
  wakeup_timer& wakeup_;
  worker_log& log_;
  lease_manager& leases_;
  worker_events& events_;
  std::list<delivery_ptr> unsettled_jobs_;
  std::vector<settlement_retry> retries_;
};

} // namespace troupe::sdk::detail
