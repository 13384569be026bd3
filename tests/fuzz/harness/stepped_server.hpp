#pragma once

#include "broker/app/server.hpp"
#include "support/manual_clock.hpp"

namespace troupe::fuzz {

/// The real server with an in-memory data directory. It runs on the caller's thread, and only
/// during these calls.
class stepped_server {
public:
  /// A low memory limit and no log, so that an input uses few resources and never waits for a disk.
  static options make_limited_options();
  /// Returns false for a request that opens a connection, stops the server or raises those limits.
  static bool is_allowed(arguments args);

  explicit stepped_server(options settings = make_limited_options());
  ~stepped_server();

  /// Runs all ready handlers. Fails the input if an actor was restarted.
  void run_until_idle();
  /// Runs handlers until `is_done` returns true, waiting for timers and disk threads.
  void run_until(absl::FunctionRef<bool()> is_done);
  void advance(std::chrono::milliseconds duration);

  /// True after a script timed out, or a leader's record could not be applied.
  bool is_stopped() const { return loop_.is_stopped(); }
  const server_services& get_services() const { return server_.get_services(); }

private:
  struct script_watchdog;

  manual_clock clock_;
  server server_;
  event_loop& loop_;
  std::unique_ptr<script_watchdog> script_watchdog_;
};

} // namespace troupe::fuzz
