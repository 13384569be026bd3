#pragma once

#include "troupe/client.hpp"
#include "troupe/job.hpp"

#include <type_traits>

namespace troupe::sdk {

namespace detail {
class worker_impl;
}

enum class attempt_outcome : std::uint8_t {
  /// The server has recorded the job as done.
  done,
  /// The handler threw.
  failed,
  /// The job was cancelled or its lease was lost, and the handler threw; or it was released at
  /// shutdown.
  stopped,
  /// The handler returned, but the server rejected the acknowledgement or never answered it.
  unconfirmed,
};

struct attempt_report {
  std::string queue;
  std::string id;
  std::int64_t attempt = 0;
  attempt_outcome outcome = attempt_outcome::done;
  /// Why it is not done, or why its result was lost. Otherwise it is empty.
  std::string cause;
  std::chrono::milliseconds run_time{};
};

/// A job whose handler is still running `stuck_after` past the job's TIMEOUT.
struct stuck_job {
  std::string queue;
  std::string id;
  std::chrono::milliseconds run_time{};
};

struct worker_options {
  /// How many jobs run at once, each on its own thread.
  unsigned concurrency = 1;
  /// The maximum number of unstarted jobs; 0 disables prefetch. Only short jobs are prefetched.
  std::size_t prefetch = 2000;
  /// How long running jobs may continue after a stop, before they are released.
  std::chrono::milliseconds grace = std::chrono::seconds{25};
  /// While it runs, SIGTERM and SIGINT stop it, and a second signal ends the grace period.
  bool stop_on_signals = true;
  /// The worker stops after this many attempts.
  std::optional<std::uint64_t> max_jobs{};
  /// The worker stops when no job is ready or running.
  bool stop_when_empty = false;
  /// How long a handler has to end after a stop request, before it is logged. One that has exceeded
  /// its TIMEOUT is then stuck: a new thread takes over its slot.
  std::chrono::milliseconds stuck_after = std::chrono::seconds{1};

  // These are called one at a time on a thread of the worker, before `run` returns. They must not
  // throw.

  /// Receives one escaped line for each handler failure, lost result, lost lease, stuck handler and
  /// other non-fatal error. By default the lines go to standard error.
  std::function<void(const std::string&)> on_trouble{};
  /// Receives each attempt, once the server has answered its settlement. If it is set, handler
  /// failures are not also passed to `on_trouble`.
  std::function<void(const attempt_report&)> on_attempt_end{};
};

/// Runs a handler on the jobs of some queues, earlier queues first, and renews their leases.
/// A handler takes a `job&` and returns the result as a string, or nothing. If it throws, the
/// attempt fails, and the server retries the job.
class worker {
public:
  using handler = std::function<std::optional<std::string>(job&)>;

  template <std::invocable<job&> Handler>
  worker(const client& connection, std::vector<std::string> queues, Handler job_handler,
         worker_options options = {})
      : worker(connection, std::move(queues), std::move(options),
               wrap_handler(std::move(job_handler))) {}
  worker(const worker&) = delete;
  worker& operator=(const worker&) = delete;
  /// Waits for any handler that has ignored the end of the grace period, unless it is stuck. A
  /// stuck handler keeps running, so whatever it refers to must stay valid.
  ~worker();

  /// Runs, across server restarts, until it is stopped and all its jobs are finished or released.
  /// Throws a permanent error, such as a wrong password. It can be called once.
  void run();

  /// Takes no more jobs, releases the unstarted ones, and starts the grace period. Thread-safe; a
  /// handler may call it.
  void stop();

  /// Thread-safe.
  std::vector<stuck_job> get_stuck_jobs() const;

private:
  worker(const client& connection, std::vector<std::string> queues, worker_options options,
         handler job_handler);

  template <class Handler>
  static handler wrap_handler(Handler job_handler) {
    return [job_handler =
                std::move(job_handler)](job& current_job) mutable -> std::optional<std::string> {
      if constexpr (std::is_void_v<std::invoke_result_t<Handler&, job&>>) {
        job_handler(current_job);
        return std::nullopt;
      } else {
        return std::optional<std::string>{job_handler(current_job)};
      }
    };
  }

  std::shared_ptr<detail::worker_impl> impl_;
};

} // namespace troupe::sdk
