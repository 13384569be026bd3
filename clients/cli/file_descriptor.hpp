#pragma once

#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

namespace troupe::cli {

/// Returns a system call's result, or throws if that is negative.
template <class Result>
Result check_syscall(Result result, const std::string& error_message) {
  if (result < 0)
    throw std::system_error{errno, std::generic_category(), error_message};
  return result;
}

/// Owns a file descriptor.
class file_descriptor {
public:
  explicit file_descriptor(int fd = -1) : fd_(fd) {}
  file_descriptor(file_descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  ~file_descriptor() { close(); }

  int get() const { return fd_; }
  bool is_open() const { return fd_ >= 0; }
  void close() {
    if (is_open())
      ::close(std::exchange(fd_, -1));
  }

private:
  int fd_;
};

} // namespace troupe::cli
