#pragma once

#include "job_dispatcher.hpp"
#include "take_scheduler.hpp"

namespace troupe::sdk::detail {

/// Sends JOB.TAKE for the free slots and the prefetch target, and passes the jobs to the
/// dispatcher. Requires the worker's lock.
class job_fetcher {
public:
  job_fetcher(std::vector<std::string> queues, const worker_options& options,
              worker_channel& channel, job_dispatcher& dispatcher, prefetch_estimator& prefetch,
              const queue_watches& watches, const outcome_reporter& reporter, progress_sink& sink,
              wakeup_timer& wakeup, worker_log& log, worker_events& events)
      : scheduler_(std::move(queues)), options_(options), channel_(channel),
        dispatcher_(dispatcher), prefetch_(prefetch), watches_(watches), reporter_(reporter),
        progress_sink_(sink), wakeup_(wakeup), log_(log), events_(events) {}

  bool has_takes_in_flight() const;
  /// While the dispatcher is isolating, it starts the isolated job instead.
  void fetch_jobs_if_due(clock::time_point now);
  void cancel_takes();

private:
  take_request compute_request() const;
  void send_take(take_scheduler::source& source, take_request request, clock::time_point now);
  void handle_error(take_scheduler::source& source, const value& error);

  take_scheduler scheduler_;
  const worker_options& options_;
  worker_channel& channel_;
  job_dispatcher& dispatcher_;
  prefetch_estimator& prefetch_;
  const queue_watches& watches_;
  const outcome_reporter& reporter_;
  progress_sink& progress_sink_;
  wakeup_timer& wakeup_;
  worker_log& log_;
  worker_events& events_;
};

} // namespace troupe::sdk::detail
