#pragma once

#include <chrono>
#include <functional>
#include <stop_token>
#include <string>
#include <vector>

namespace troupe::cli {

/// Resolves `name` on PATH as a shell does. Throws `std::invalid_argument` if that fails.
std::string find_program(const std::string& name);

/// One run of a program, with no shell, in its own process group. It is killed if this process
/// exits.
struct subprocess {
  std::string program;
  std::vector<std::string> arguments;
  /// NAME=VALUE entries, added to this process's environment.
  std::vector<std::string> variables;
  std::string_view input;
  std::function<void(std::string_view)> on_stdout;
  std::function<void(std::string_view)> on_stderr;
  /// A stop sends the group SIGTERM, and SIGKILL after `kill_after`.
  std::stop_token stop_token;
  std::chrono::milliseconds kill_after;

  struct exit_info {
    /// As returned by `waitpid`.
    int status = 0;
    /// It was sent SIGTERM before it exited, so a status of 0 does not mean that it finished.
    bool was_stopped = false;
  };

  /// SIGPIPE must be ignored.
  exit_info run() const;
};

} // namespace troupe::cli
