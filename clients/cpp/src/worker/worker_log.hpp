#pragma once

#include "callback_thread.hpp"
#include "delivery.hpp"

namespace troupe::sdk::detail {

/// Passes log lines and attempt reports to the user's callbacks. Usable between `start` and `stop`.
class worker_log {
public:
  explicit worker_log(const worker_options& options) : options_(options) {}

  void start() { callbacks_.emplace(); }
  /// Runs the remaining callbacks, so the worker's lock must not be held.
  void stop() { callbacks_.reset(); }

  void write_line(std::string line);
  /// Does nothing if the job's handler never started.
  void report_attempt(const delivery& job, attempt_outcome outcome, std::string reason);
  /// Whether `on_attempt_end` is set, which replaces the log line of a handler failure.
  bool reports_attempts() const { return bool{options_.on_attempt_end}; }
  std::size_t get_backlog_size() const { return callbacks_->get_backlog_size(); }

private:
  const worker_options& options_;
  std::optional<callback_thread> callbacks_;
};

} // namespace troupe::sdk::detail
