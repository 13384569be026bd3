#pragma once

#include "delivery.hpp"

namespace troupe::sdk::detail {

/// How a part of a worker notifies the parts that depend on it. Requires the worker's lock.
class worker_events {
public:
  virtual ~worker_events() = default;

  /// A reply may have allowed another JOB.TAKE, or ended the remaining work. Flushes the calls.
  virtual void on_state_changed() = 0;
  /// The worker must stop, and `run` must throw `error`.
  virtual void on_permanent_error(std::exception_ptr error) = 0;
  /// Every queue is empty, and the worker holds no job.
  virtual void on_queues_empty() = 0;
  /// QUEUE.WATCH has ended, so the jobs that were prefetched from `queue` must not start.
  virtual void on_prefetch_invalidated(const std::string& queue) = 0;
  /// A JOB.TOUCH has succeeded for a job that has not started. `has_start` is true if it had START.
  virtual void on_lease_confirmed(const delivery_ptr& job, bool has_start) = 0;
  virtual void on_lease_revoked(const delivery_ptr& job, stop_reason reason) = 0;
};

/// Returns the exception that `error.throw_if_error()` throws.
inline std::exception_ptr to_exception(const value& error) {
  try {
    error.throw_if_error();
  } catch (...) {
    return std::current_exception();
  }
  return nullptr;
}

} // namespace troupe::sdk::detail
