#pragma once

#include "handler_monitor.hpp"

#include <exception>

namespace troupe::sdk::detail {

/// Owns the parts of a worker, and runs their timers and the shutdown on the supervisor thread,
/// which is the caller of `run`. Handlers run on their own threads and replies arrive on the I/O
/// thread. One lock guards all parts.
class worker_impl final : public std::enable_shared_from_this<worker_impl>, private worker_events {
public:
  worker_impl(std::shared_ptr<router> client_router, std::vector<std::string> queues,
              worker_options options, worker::handler handler);

  void run();
  void stop();
  /// Ends the threads. Those of stuck handlers are detached, and keep this object alive.
  void close();
  std::vector<stuck_job> get_stuck_jobs() const;

private:
  void on_state_changed() override;
  void on_permanent_error(std::exception_ptr error) override;
  void on_queues_empty() override { start_drain(); }
  void on_prefetch_invalidated(const std::string& queue) override;
  void on_lease_confirmed(const delivery_ptr& job, bool has_start) override;
  void on_lease_revoked(const delivery_ptr& job, stop_reason reason) override;

  void run_timers(clock::time_point now);
  /// Takes no more jobs, and releases the unstarted ones.
  void start_drain();
  void release_running_jobs();
  bool is_drained() const;

  const worker_options options_;
  worker_channel channel_;
  wakeup_timer wakeup_;
  worker_log log_;
  handler_slots slots_;
  prefetch_estimator prefetch_;
  lease_manager leases_;
  outcome_reporter reporter_;
  queue_watches watches_;
  job_buffer buffer_;
  job_dispatcher dispatcher_;
  job_fetcher fetcher_;
  handler_pool pool_;
  handler_monitor monitor_;
  clock::time_point grace_deadline_ = clock::time_point::max();
  std::exception_ptr permanent_error_;
};

} // namespace troupe::sdk::detail
