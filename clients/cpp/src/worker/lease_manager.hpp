#pragma once

#include "wakeup_timer.hpp"
#include "worker_channel.hpp"
#include "worker_events.hpp"
#include "worker_log.hpp"

namespace troupe::sdk::detail {

/// Sends JOB.TOUCH, which renews a lease, carries progress, and confirms that a job may start. All
/// methods but `send_progress` require the worker's lock.
class lease_manager final : public progress_sink {
public:
  lease_manager(worker_channel& channel, wakeup_timer& wakeup, worker_log& log,
                worker_events& events)
      : channel_(channel), wakeup_(wakeup), log_(log), events_(events) {}

  void send_progress(const delivery_ptr& job, std::string progress) override;
  void renew_lease_if_due(const delivery_ptr& job, clock::time_point now);
  /// Does nothing if a JOB.TOUCH is in flight.
  void renew_lease(const delivery_ptr& job);
  /// Sends a JOB.TOUCH even if one is in flight.
  void force_renewal(const delivery_ptr& job);

private:
  void handle_touch_reply(const delivery_ptr& job, const value& reply, const command& request);
  void handle_revocation(const delivery_ptr& job, const value& error);

  worker_channel& channel_;
  wakeup_timer& wakeup_;
  worker_log& log_;
  worker_events& events_;
};

} // namespace troupe::sdk::detail
