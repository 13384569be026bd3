#include "job_dispatcher.hpp"

#include <algorithm>

namespace troupe::sdk::detail {

bool job_dispatcher::has_exclusive_job() const {
  const delivery_ptr job = exclusive_job_.lock();
  return job && !job->is_settled && !job->is_stuck && (job->started_at || !job->is_revoked);
}

bool job_dispatcher::is_isolating() const {
  return has_exclusive_job() || std::ranges::any_of(unconfirmed_jobs_, &delivery::is_isolated);
}

std::uint64_t job_dispatcher::count_remaining_jobs() const {
  const std::uint64_t max_count = options_.max_jobs.value_or(UINT64_MAX);
  return max_count - std::min(max_count, slots_.get_started_count() + count_unstarted_jobs());
}

void job_dispatcher::accept_job(const delivery_ptr& job, std::uint64_t take_version) {
  // The takes of several hash slots can be answered at once, each with the full requested count.
  if (is_stopping_ || count_remaining_jobs() == 0)
    return reporter_.release_job(job);
  if (job->is_isolated()) {
    unconfirmed_jobs_.push_back(job);
    wakeup_.wake_by(job->get_next_renewal());
    return buffer_.release_prefetched_jobs();
  }
  if (has_exclusive_job())
    return reporter_.release_job(job);
  if (job->is_prefetched()) {
    const bool is_full = count_held_jobs() >= slots_.get_slot_count() &&
                         count_held_jobs() - slots_.get_slot_count() >= options_.prefetch;
    if (is_full || is_isolating() || !watches_.watch_queue(job->get_queue(), take_version))
      return reporter_.release_job(job);
  }
  buffer_.push(job);
}

void job_dispatcher::wake_handler_threads() {
  buffer_.size() == 1 ? job_available_.notify_one() : job_available_.notify_all();
}

void job_dispatcher::confirm_job(const delivery_ptr& job, bool has_start) {
  if (job->is_isolated()) {
    if (!job->is_start_requested)
      return;
    if (!has_start)
      return leases_.renew_lease(job);
    job->start_timeout(clock::now());
  }
  job->is_confirmed = true;
  std::erase(unconfirmed_jobs_, job);
  buffer_.push(job);
  job_available_.notify_one();
}

void job_dispatcher::start_isolated_job_if_idle() {
  if (has_exclusive_job() || slots_.get_running_count() > 0 || !buffer_.is_empty() ||
      reporter_.has_pending_settlements() ||
      !std::ranges::all_of(unconfirmed_jobs_, &delivery::is_isolated))
    return;
  const delivery_ptr& job = unconfirmed_jobs_.front();
  exclusive_job_ = job;
  job->is_start_requested = true;
  leases_.renew_lease(job);
}

void job_dispatcher::renew_unconfirmed_leases(clock::time_point now) {
  for (const delivery_ptr& job : unconfirmed_jobs_)
    leases_.renew_lease_if_due(job, now);
}

void job_dispatcher::stop() {
  is_stopping_ = true;
  buffer_.release_all_jobs();
  for (const delivery_ptr& job : std::exchange(unconfirmed_jobs_, {}))
    reporter_.release_job(job);
  job_available_.notify_all();
}

bool job_dispatcher::wait_for_job(std::unique_lock<std::mutex>& lock) {
  job_available_.wait(lock, [this] { return is_stopping_ || !buffer_.is_empty(); });
  return !is_stopping_;
}

delivery_ptr job_dispatcher::pop_startable_job(clock::time_point now) {
  delivery_ptr job = buffer_.pop(now);
  if (!job || !job->needs_confirmation(now))
    return job;
  unconfirmed_jobs_.push_back(job);
  leases_.renew_lease(job);
  return nullptr;
}

} // namespace troupe::sdk::detail
