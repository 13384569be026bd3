#pragma once

#include <sys/epoll.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

// Thin wrappers of loopback sockets and epoll, with minimal user-space overhead. Every failure
// throws std::system_error.

namespace troupe {

/// A socket call fails if it makes no progress for this long.
inline constexpr std::chrono::seconds io_timeout{30};

/// Owns a file descriptor.
class file_descriptor {
public:
  explicit file_descriptor(int fd) : fd_(fd) {}
  file_descriptor(file_descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  file_descriptor(const file_descriptor&) = delete;
  file_descriptor& operator=(file_descriptor&&) = delete;
  file_descriptor& operator=(const file_descriptor&) = delete;
  ~file_descriptor();

  [[nodiscard]] int fd() const { return fd_; }

private:
  int fd_;
};

file_descriptor connect_to(std::uint16_t port);
file_descriptor listen_on(std::uint16_t port);
file_descriptor accept_from(const file_descriptor& listener);

/// Blocks until the kernel has taken all of `bytes`.
void send_all(const file_descriptor& socket, std::string_view bytes);

/// Reads once. Returns 0 if the peer has closed the connection.
std::size_t receive_some(const file_descriptor& socket, std::span<char> buffer);

/// Reports which sockets are readable, by the tag each was added with.
class poller {
public:
  poller();

  void add(const file_descriptor& socket, std::uint64_t tag);

  /// Returns no events if `io_timeout` expires. The result is valid until the next call.
  std::span<const epoll_event> wait();
  /// Like `wait`, without sleeping. On loopback the sender pays for waking the receiver, so a
  /// sleeping load generator would add to the server's CPU time, more so for a faster server.
  std::span<const epoll_event> busy_wait();
  std::span<const epoll_event> poll_nonblocking() { return poll_with_timeout({}); }

private:
  std::span<const epoll_event> poll_with_timeout(std::chrono::milliseconds timeout);

  file_descriptor epoll_;
  std::array<epoll_event, 128> events_{};
};

} // namespace troupe
