#pragma once

#include "handler_pool.hpp"

namespace troupe::sdk::detail {

/// Asks handlers to stop, enforces their TIMEOUT, and detects those that are stuck. Requires the
/// worker's lock.
class handler_monitor {
public:
  handler_monitor(std::chrono::milliseconds stuck_after, const handler_slots& slots,
                  handler_pool& pool, lease_manager& leases, wakeup_timer& wakeup, worker_log& log)
      : stuck_after_(stuck_after), slots_(slots), pool_(pool), leases_(leases), wakeup_(wakeup),
        log_(log) {}

  void check_handlers(clock::time_point now);
  /// Only the first reason counts. It takes effect at `deliver_interrupts`.
  void request_handler_stop(const delivery_ptr& job, stop_reason reason);
  /// Releases `lock` while the handlers' stop callbacks run.
  void deliver_interrupts(std::unique_lock<std::mutex>& lock);

private:
  void check_handler(std::size_t slot_index, clock::time_point now);

  std::chrono::milliseconds stuck_after_;
  const handler_slots& slots_;
  handler_pool& pool_;
  lease_manager& leases_;
  wakeup_timer& wakeup_;
  worker_log& log_;
  std::vector<delivery_ptr> pending_interrupts_;
};

} // namespace troupe::sdk::detail
