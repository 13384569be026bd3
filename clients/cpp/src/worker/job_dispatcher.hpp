#pragma once

#include "handler_slots.hpp"
#include "job_buffer.hpp"
#include "queue_watches.hpp"

namespace troupe::sdk::detail {

/// Decides when each delivered job starts, and which are released instead. Requires the worker's
/// lock.
///
/// Invariant: an unstarted job without a settlement is in `buffer_` or in `unconfirmed_jobs_`.
class job_dispatcher {
public:
  job_dispatcher(const worker_options& options, const handler_slots& slots, job_buffer& buffer,
                 queue_watches& watches, lease_manager& leases, outcome_reporter& reporter,
                 wakeup_timer& wakeup)
      : options_(options), slots_(slots), buffer_(buffer), watches_(watches), leases_(leases),
        reporter_(reporter), wakeup_(wakeup) {}

  bool is_stopping() const { return is_stopping_; }
  bool has_buffered_jobs() const { return !buffer_.is_empty(); }
  /// Whether an isolated job excludes other jobs, or waits to.
  bool is_isolating() const;
  /// Counts the running and unstarted jobs.
  std::size_t count_held_jobs() const {
    return slots_.get_running_count() + count_unstarted_jobs();
  }
  /// Returns how many more jobs `max_jobs` allows.
  std::uint64_t count_remaining_jobs() const;

  /// `take_version` is the version of the queue watches at the JOB.TAKE.
  void accept_job(const delivery_ptr& job, std::uint64_t take_version);
  /// Call after a batch of `accept_job`.
  void wake_handler_threads();
  void confirm_job(const delivery_ptr& job, bool has_start);
  /// For an unstarted job whose lease is revoked.
  void remove_job(const delivery_ptr& job) { std::erase(unconfirmed_jobs_, job); }
  void start_isolated_job_if_idle();
  void renew_unconfirmed_leases(clock::time_point now);
  /// Releases the unstarted jobs, and every job that arrives later.
  void stop();

  /// Blocks until a job is buffered. Returns false if the worker is stopping.
  bool wait_for_job(std::unique_lock<std::mutex>& lock);
  /// Returns null if the first buffered job must not start now.
  delivery_ptr pop_startable_job(clock::time_point now);

private:
  std::size_t count_unstarted_jobs() const { return buffer_.size() + unconfirmed_jobs_.size(); }
  bool has_exclusive_job() const;

  const worker_options& options_;
  const handler_slots& slots_;
  job_buffer& buffer_;
  queue_watches& watches_;
  lease_manager& leases_;
  outcome_reporter& reporter_;
  wakeup_timer& wakeup_;
  std::condition_variable job_available_;
  /// Jobs that need a successful JOB.TOUCH before they start: isolated ones, and those whose leases
  /// may have expired.
  std::vector<delivery_ptr> unconfirmed_jobs_;
  /// The last isolated job to get START. It excludes others until it is settled or stuck.
  std::weak_ptr<delivery> exclusive_job_;
  bool is_stopping_ = false;
};

} // namespace troupe::sdk::detail
