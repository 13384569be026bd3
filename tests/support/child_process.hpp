#pragma once

#include "support/temporary_directory.hpp"

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace troupe {

/// A child process with its own temporary working directory. It is killed when this object is
/// destroyed or the thread that started it exits.
class child_process {
public:
  /// `args[0]` is an absolute path, or is looked up on PATH. `input` is the standard input.
  explicit child_process(std::vector<std::string> args, std::string_view input = {});
  ~child_process();

  pid_t pid() const { return pid_; }
  bool is_running();
  void signal(int number);

  /// Waits for the process to exit. Returns its exit status, or 128 plus the terminating signal.
  int wait();

  /// Returns the combined standard output and standard error so far.
  std::string output() const;

private:
  temporary_directory directory_;
  pid_t pid_ = -1;
  std::optional<int> status_;
};

} // namespace troupe
