#include "handler_monitor.hpp"

#include "stop_reason.hpp"

#include <format>

namespace troupe::sdk::detail {

void handler_monitor::check_handlers(clock::time_point now) {
  for (std::size_t slot_index = 0; slot_index < slots_.get_slot_count(); ++slot_index)
    check_handler(slot_index, now);
}

void handler_monitor::check_handler(std::size_t slot_index, clock::time_point now) {
  const delivery_ptr& job = slots_.get_jobs()[slot_index];
  if (!job || job->has_settlement)
    return;
  if (!job->has_timed_out && now >= job->timeout_at) {
    job->has_timed_out = true;
    job->stop_deadline = now + stuck_after_;
    // The server applies the TIMEOUT at the first JOB.TOUCH after it.
    leases_.force_renewal(job);
    request_handler_stop(job, stop_reason::timeout);
  }
  if (now >= job->stop_deadline) {
    if (job->has_timed_out) {
      log_.write_line(
          std::format("the handler of {} is stuck: it has run for {} ms, past its TIMEOUT",
                      job->format_name(), job->get_run_time().count()));
      return pool_.replace_stuck_thread(slot_index);
    }
    job->stop_deadline = clock::time_point::max();
    log_.write_line(
        std::format("the handler of {} ignores its stop request after {} ms and keeps its slot: {}",
                    job->format_name(), job->get_run_time().count(), format_stop_reason(*job)));
  }
  wakeup_.wake_by(job->has_timed_out ? job->stop_deadline
                                     : std::min(job->stop_deadline, job->timeout_at));
}

void handler_monitor::request_handler_stop(const delivery_ptr& job, stop_reason reason) {
  if (job->get_stop_reason() != stop_reason::none)
    return;
  job->set_stop_reason(reason);
  job->stop_deadline = clock::now() + stuck_after_;
  pending_interrupts_.push_back(job);
  wakeup_.wake_now();
}

void handler_monitor::deliver_interrupts(std::unique_lock<std::mutex>& lock) {
  while (!pending_interrupts_.empty()) {
    const std::vector<delivery_ptr> jobs = std::exchange(pending_interrupts_, {});
    lock.unlock();
    for (const delivery_ptr& job : jobs)
      job->interrupt_handler();
    lock.lock();
  }
}

} // namespace troupe::sdk::detail
