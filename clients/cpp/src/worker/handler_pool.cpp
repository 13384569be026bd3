#include "handler_pool.hpp"

#include <format>

namespace troupe::sdk::detail {
namespace {

/// The JOB.ACKs of short jobs share a write, within these limits. A crash loses the unsent ones.
constexpr std::size_t max_ack_batch_size = 256;
constexpr std::chrono::milliseconds max_ack_delay{1};

} // namespace

void handler_pool::start_threads(std::weak_ptr<void> owner) {
  owner_ = std::move(owner);
  threads_.resize(slots_.get_slot_count());
  for (std::size_t slot_index = 0; slot_index < threads_.size(); ++slot_index)
    start_thread(slot_index);
}

void handler_pool::start_thread(std::size_t slot_index) {
  if (dispatcher_.is_stopping())
    return;
  try {
    threads_[slot_index] =
        std::thread{[this, owner = owner_.lock(), slot_index] { run_jobs(slot_index); }};
  } catch (const std::system_error& error) {
    events_.on_permanent_error(
        std::make_exception_ptr(std::system_error{error.code(), "cannot start a handler thread"}));
  }
}

void handler_pool::run_jobs(std::size_t slot_index) {
  std::unique_lock lock{channel_.get_mutex()};
  while (dispatcher_.wait_for_job(lock)) {
    const auto now = clock::now();
    if (const delivery_ptr job = dispatcher_.pop_startable_job(now)) {
      job->started_at = now;
      if (!run_job(slot_index, job, lock))
        return;
    } else {
      events_.on_state_changed();
    }
  }
}

bool handler_pool::run_job(std::size_t slot_index, const delivery_ptr& job,
                           std::unique_lock<std::mutex>& lock) {
  slots_.add_job(slot_index, job);
  wakeup_.wake_by(std::min(job->get_next_renewal(), job->timeout_at));
  lock.unlock();

  const std::size_t payload_bytes = job->payload.size();
  settlement result = job->run_handler(handler_);
  const auto now = clock::now();

  lock.lock();
  job->ended_at = now;
  slots_.remove_job(slot_index, job);
  if (channel_.is_closed()) {
    handler_ended_.notify_all();
    return false;
  }
  if (dispatcher_.is_stopping() || slots_.get_started_count() == options_.max_jobs)
    wakeup_.wake_now();
  prefetch_.record_job(now - *job->started_at, payload_bytes);
  if (job->is_stuck)
    log_.write_line(std::format("the stuck handler of {} has ended after {} ms", job->format_name(),
                                job->get_run_time().count()));
  reporter_.report_handler_result(job, std::move(result));
  fetcher_.fetch_jobs_if_due(now);
  if (dispatcher_.has_buffered_jobs() && prefetch_.can_batch_acks() &&
      channel_.get_batch_size() < max_ack_batch_size)
    wakeup_.wake_by(now + max_ack_delay);
  else
    channel_.flush();
  return !job->is_stuck; // Another thread has a stuck handler's slot.
}

void handler_pool::replace_stuck_thread(std::size_t slot_index) {
  slots_.mark_stuck(slot_index);
  threads_[slot_index].detach();
  start_thread(slot_index);
}

void handler_pool::detach_stuck_threads(std::unique_lock<std::mutex>& lock) {
  for (std::size_t slot_index = 0; slot_index < slots_.get_slot_count(); ++slot_index) {
    const delivery_ptr& slot = slots_.get_jobs()[slot_index];
    if (slot && slot->timeout_at != clock::time_point::max() &&
        !handler_ended_.wait_until(lock, slot->timeout_at + options_.stuck_after,
                                   [&] { return !slot; }))
      replace_stuck_thread(slot_index);
  }
}

void handler_pool::join_threads() {
  for (std::thread& thread : threads_)
    if (thread.joinable())
      thread.join();
}

} // namespace troupe::sdk::detail
