#include "job_buffer.hpp"

#include <algorithm>

namespace troupe::sdk::detail {
namespace {

constexpr std::chrono::milliseconds min_scan_interval{5};

} // namespace

void job_buffer::push(const delivery_ptr& job) {
  if (job->is_prefetched())
    jobs_.push_back(job);
  else
    jobs_.insert(std::ranges::partition_point(jobs_, std::logical_not{}, &delivery::is_prefetched),
                 job);
  next_scan_at_ = std::min(next_scan_at_, job->start_deadline);
  wakeup_.wake_by(next_scan_at_);
}

delivery_ptr job_buffer::pop(clock::time_point now) {
  if (const delivery& first_job = *jobs_.front();
      first_job.is_prefetched() &&
      (now >= first_job.start_deadline || first_job.needs_confirmation(now))) {
    release_prefetched_jobs();
    prefetch_.reset();
    return nullptr;
  }
  delivery_ptr job = std::move(jobs_.front());
  jobs_.pop_front();
  return job;
}

void job_buffer::release_all_jobs() {
  for (const delivery_ptr& job : std::exchange(jobs_, {}))
    reporter_.release_job(job);
}

void job_buffer::release_prefetched_jobs(const std::string* queue) {
  for (delivery_ptr& job : std::exchange(jobs_, {})) {
    if (job->is_prefetched() && (queue == nullptr || job->get_queue() == *queue))
      reporter_.release_job(job);
    else
      jobs_.push_back(std::move(job));
  }
}

void job_buffer::release_overdue_jobs(clock::time_point now, std::size_t free_slot_count) {
  if (now >= next_scan_at_) {
    if (std::ranges::any_of(jobs_, [now](const delivery_ptr& job) {
          return job->is_prefetched() && now >= job->start_deadline;
        })) {
      release_prefetched_jobs();
      prefetch_.reset();
    }
    next_scan_at_ = clock::time_point::max();
    for (delivery_ptr& job : std::exchange(jobs_, {})) {
      // A job that has a free slot only waits for that slot's thread to be scheduled.
      if (now >= job->start_deadline && jobs_.size() >= free_slot_count) {
        reporter_.release_job(job);
      } else {
        next_scan_at_ =
            std::min(next_scan_at_, std::max(job->start_deadline, now + min_scan_interval));
        jobs_.push_back(std::move(job));
      }
    }
  }
  wakeup_.wake_by(next_scan_at_);
}

} // namespace troupe::sdk::detail
