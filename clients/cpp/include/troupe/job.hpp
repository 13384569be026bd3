#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <stop_token>
#include <string>

namespace troupe::sdk {

/// Why a handler is asked to stop. `cancelled` includes a deleted job, and `shutdown` is the end of
/// the worker's grace period.
enum class stop_reason : std::uint8_t { none, cancelled, lease_lost, timeout, shutdown };

/// One delivery of a job, as its handler sees it. It is valid until the handler returns.
class job {
public:
  job(const job&) = delete;
  job& operator=(const job&) = delete;

  std::string queue;
  std::string id;
  std::string payload;
  /// Starts at 1, and increases with each failure.
  std::int64_t attempt = 0;
  /// Increases with each delivery, so other systems can use it as a fencing token.
  std::int64_t token = 0;
  /// The job's TIMEOUT, or zero if it has none.
  std::chrono::milliseconds timeout{};

  /// A stop is requested for each `stop_reason`. A handler that then returns has still succeeded,
  /// so one that abandons its work must throw.
  std::stop_token stop_token() const { return stop_source_.get_token(); }
  bool stop_requested() const { return stop_source_.stop_requested(); }
  stop_reason get_stop_reason() const { return stop_reason_; }
  /// Throws an `attempt_failure` that names the reason.
  void throw_if_stop_requested() const;
  /// Returns false, early, if a stop is requested.
  bool sleep_for(std::chrono::milliseconds duration) const;

  /// Sets the progress that JOB.GET shows. It does not block, and may skip all but the last of
  /// rapid updates. Throws `std::length_error` above the server's `max_progress_bytes`.
  virtual void report_progress(std::string progress) = 0;

protected:
  job() = default;
  ~job() = default;

  std::stop_source stop_source_;
  std::atomic<stop_reason> stop_reason_ = stop_reason::none;
};

/// Thrown by a handler, it makes the job dead, with no further attempts.
class fatal_failure : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// Thrown by a handler that has done its work but cannot produce its result. The job ends done,
/// with this message in its errors.
class result_error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// Thrown by a handler, it fails the attempt with exactly this message. `delay`, if set, replaces
/// the backoff.
class attempt_failure : public std::runtime_error {
public:
  explicit attempt_failure(const std::string& message,
                           std::optional<std::chrono::milliseconds> retry_after = {})
      : std::runtime_error(message), delay(retry_after) {}

  std::optional<std::chrono::milliseconds> delay;
};

} // namespace troupe::sdk
