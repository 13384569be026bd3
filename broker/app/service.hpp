#pragma once

#include "broker/config/process_options.hpp"
#include "store/base/error.hpp"

namespace troupe {

/// The process as init systems see it: in the background or not, with a PID file, and ready.
class service {
public:
  explicit service(process_options settings) : settings_(std::move(settings)) {}
  service(const service&) = delete;
  service& operator=(const service&) = delete;
  ~service();

  /// With `daemonize`, returns in a new process. The old one exits with 0 once that is ready, or
  /// with 1 if it ends first. Call this before any thread starts.
  std::expected<void, error> detach();
  /// Comes after the sockets and the data directory are locked, so that a second server which fails
  /// to start does not overwrite the first one's file.
  void write_pid_file();
  void report_ready();

private:
  /// The socket of systemd, or null if it is not to be notified.
  const char* supervisor_socket() const;

  process_options settings_;
  int pipe_to_parent_ = -1;
  bool owns_pid_file_ = false;
};

} // namespace troupe
