#pragma once

#include "job_fetcher.hpp"

#include <thread>

namespace troupe::sdk::detail {

/// The threads that run a worker's handler, one for each slot. All methods but `join_threads`
/// require the worker's lock.
class handler_pool {
public:
  handler_pool(worker::handler handler, const worker_options& options, handler_slots& slots,
               job_dispatcher& dispatcher, job_fetcher& fetcher, outcome_reporter& reporter,
               prefetch_estimator& prefetch, worker_channel& channel, wakeup_timer& wakeup,
               worker_log& log, worker_events& events)
      : handler_(std::move(handler)), options_(options), slots_(slots), dispatcher_(dispatcher),
        fetcher_(fetcher), reporter_(reporter), prefetch_(prefetch), channel_(channel),
        wakeup_(wakeup), log_(log), events_(events) {}

  bool has_started() const { return !threads_.empty(); }
  /// Each thread keeps `owner` alive, which must own this object and its dependencies.
  void start_threads(std::weak_ptr<void> owner);
  /// Marks the slot's handler as stuck, detaches its thread, and starts another.
  void replace_stuck_thread(std::size_t slot_index);
  /// Call once the dispatcher is stopping. Waits for each handler with a TIMEOUT until it ends or
  /// is stuck.
  void detach_stuck_threads(std::unique_lock<std::mutex>& lock);
  void join_threads();

private:
  void start_thread(std::size_t slot_index);
  void run_jobs(std::size_t slot_index);
  /// Returns false if the thread must exit.
  bool run_job(std::size_t slot_index, const delivery_ptr& job, std::unique_lock<std::mutex>& lock);

  const worker::handler handler_;
  const worker_options& options_;
  handler_slots& slots_;
  job_dispatcher& dispatcher_;
  job_fetcher& fetcher_;
  outcome_reporter& reporter_;
  prefetch_estimator& prefetch_;
  worker_channel& channel_;
  wakeup_timer& wakeup_;
  worker_log& log_;
  worker_events& events_;
  std::weak_ptr<void> owner_;
  /// Notified only after the channel is closed.
  std::condition_variable handler_ended_;
  /// By slot index.
  std::vector<std::thread> threads_;
};

} // namespace troupe::sdk::detail
