#include "worker_impl.hpp"

#include "stop_reason.hpp"
#include "stop_signals.hpp"

namespace troupe::sdk::detail {
namespace {

constexpr std::chrono::milliseconds signal_poll_interval{100};
/// Starts when the grace period ends. Jobs that are unsettled after it are redelivered when their
/// leases expire.
constexpr std::chrono::seconds final_reply_timeout{5};

} // namespace

worker_impl::worker_impl(std::shared_ptr<router> client_router, std::vector<std::string> queues,
                         worker_options options, worker::handler handler)
    : options_(std::move(options)), channel_(std::move(client_router)), log_(options_),
      slots_(options_.concurrency), prefetch_(options_.concurrency, options_.prefetch),
      leases_(channel_, wakeup_, log_, *this), reporter_(channel_, wakeup_, log_, leases_, *this),
      watches_(channel_, log_, *this), buffer_(reporter_, prefetch_, wakeup_),
      dispatcher_(options_, slots_, buffer_, watches_, leases_, reporter_, wakeup_),
      fetcher_(std::move(queues), options_, channel_, dispatcher_, prefetch_, watches_, reporter_,
               leases_, wakeup_, log_, *this),
      pool_(std::move(handler), options_, slots_, dispatcher_, fetcher_, reporter_, prefetch_,
            channel_, wakeup_, log_, *this),
      monitor_(options_.stuck_after, slots_, pool_, leases_, wakeup_, log_) {}

void worker_impl::run() {
  std::optional<stop_signals> signals;
  if (options_.stop_on_signals)
    signals.emplace();
  std::unique_lock lock{channel_.get_mutex()};
  if (pool_.has_started())
    throw std::logic_error{"a worker can run only once"};
  log_.start();
  pool_.start_threads(weak_from_this());

  while (true) {
    const auto now = clock::now();
    const unsigned signal_count = signals ? signals->get_signal_count() : 0;
    if (signal_count > 0 || slots_.get_started_count() == options_.max_jobs)
      start_drain();
    // Reaching `max_jobs` does not start the grace period.
    if (signal_count > 0 || permanent_error_)
      grace_deadline_ = std::min(grace_deadline_, signal_count > 1 ? now : now + options_.grace);
    run_timers(now);
    monitor_.deliver_interrupts(lock);
    if (is_drained() || now - final_reply_timeout >= grace_deadline_)
      break;
    wakeup_.wait(lock);
  }
  reporter_.abandon_settlements();
  channel_.close();
  lock.unlock();
  log_.stop();
  if (permanent_error_)
    std::rethrow_exception(permanent_error_);
}

void worker_impl::run_timers(clock::time_point now) {
  wakeup_.reset(now + signal_poll_interval);
  now >= grace_deadline_ ? release_running_jobs() : wakeup_.wake_by(grace_deadline_);
  monitor_.check_handlers(now);
  for (const auto* jobs : {&slots_.get_jobs(), &slots_.get_stuck_jobs()})
    for (const delivery_ptr& job : *jobs)
      if (job)
        leases_.renew_lease_if_due(job, now);
  dispatcher_.renew_unconfirmed_leases(now);
  buffer_.release_overdue_jobs(now, slots_.get_free_count());
  reporter_.send_due_retries(now);
  fetcher_.fetch_jobs_if_due(now);
  channel_.flush();
}

void worker_impl::stop() {
  const std::lock_guard lock{channel_.get_mutex()};
  start_drain();
  grace_deadline_ = std::min(grace_deadline_, clock::now() + options_.grace);
  wakeup_.wake_by(grace_deadline_);
}

void worker_impl::close() {
  std::unique_lock lock{channel_.get_mutex()};
  start_drain();
  channel_.close();
  pool_.detach_stuck_threads(lock);
  const std::shared_ptr<router> client_router = channel_.release_router();
  lock.unlock();
  pool_.join_threads();
}

std::vector<stuck_job> worker_impl::get_stuck_jobs() const {
  const std::lock_guard lock{channel_.get_mutex()};
  std::vector<stuck_job> jobs;
  jobs.reserve(slots_.get_stuck_jobs().size());
  for (const delivery_ptr& job : slots_.get_stuck_jobs())
    jobs.push_back({job->get_queue(), job->get_id(), job->get_run_time()});
  return jobs;
}

void worker_impl::start_drain() {
  if (dispatcher_.is_stopping())
    return;
  dispatcher_.stop();
  channel_.flush();
  fetcher_.cancel_takes();
  watches_.cancel_watches();
  wakeup_.wake_now();
}

void worker_impl::release_running_jobs() {
  for (const delivery_ptr& job : slots_.get_jobs()) {
    if (job && !job->has_settlement) {
      monitor_.request_handler_stop(job, stop_reason::shutdown);
      reporter_.release_job(job, format_stop_reason(*job));
    }
  }
}

bool worker_impl::is_drained() const {
  return dispatcher_.is_stopping() && !reporter_.has_pending_settlements() &&
         !fetcher_.has_takes_in_flight() &&
         std::ranges::none_of(slots_.get_jobs(),
                              [](const delivery_ptr& job) { return job && !job->has_settlement; });
}

void worker_impl::on_state_changed() {
  fetcher_.fetch_jobs_if_due(clock::now());
  channel_.flush();
  if (is_drained())
    wakeup_.wake_now();
}

void worker_impl::on_permanent_error(std::exception_ptr error) {
  if (!permanent_error_)
    permanent_error_ = std::move(error);
  start_drain();
}

void worker_impl::on_prefetch_invalidated(const std::string& queue) {
  buffer_.release_prefetched_jobs(watches_.is_prefetch_allowed() ? &queue : nullptr);
  prefetch_.reset();
}

void worker_impl::on_lease_confirmed(const delivery_ptr& job, bool has_start) {
  dispatcher_.confirm_job(job, has_start);
}

void worker_impl::on_lease_revoked(const delivery_ptr& job, stop_reason reason) {
  job->started_at ? monitor_.request_handler_stop(job, reason) : dispatcher_.remove_job(job);
}

} // namespace troupe::sdk::detail
