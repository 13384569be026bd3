#include "bench/net/sockets.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <thread>

namespace troupe {
namespace {

template <class Result>
Result check_result(Result result, const char* call_name) {
  if (result < 0)
    throw std::system_error(errno == EAGAIN ? ETIMEDOUT : errno, std::generic_category(),
                            call_name);
  return result;
}

template <class Value>
void set_option(const file_descriptor& socket, int level, int name, Value value) {
  check_result(setsockopt(socket.fd(), level, name, &value, sizeof value), "setsockopt");
}

file_descriptor configure_socket(file_descriptor socket) {
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  for (const int direction : {SO_RCVTIMEO, SO_SNDTIMEO})
    set_option(socket, SOL_SOCKET, direction, timeval{.tv_sec = io_timeout.count()});
  return socket;
}

/// Creates a socket and calls `attach`, which is bind or connect, on it.
file_descriptor open_loopback_socket(std::uint16_t port,
                                     int (*attach)(int, const sockaddr*, socklen_t),
                                     const char* call_name) {
  file_descriptor result(check_result(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket"));
  const sockaddr_in address{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  check_result(attach(result.fd(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
               call_name);
  return result;
}

} // namespace

file_descriptor::~file_descriptor() {
  if (fd_ >= 0)
    close(fd_);
}

file_descriptor connect_to(std::uint16_t port) {
  return configure_socket(open_loopback_socket(port, connect, "connect"));
}

file_descriptor listen_on(std::uint16_t port) {
  auto listener = open_loopback_socket(port, bind, "bind");
  check_result(listen(listener.fd(), SOMAXCONN), "listen");
  return listener;
}

file_descriptor accept_from(const file_descriptor& listener) {
  return configure_socket(file_descriptor(
      check_result(accept4(listener.fd(), nullptr, nullptr, SOCK_CLOEXEC), "accept")));
}

void send_all(const file_descriptor& socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const auto sent = send(socket.fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    bytes.remove_prefix(static_cast<std::size_t>(check_result(sent, "send")));
  }
}

std::size_t receive_some(const file_descriptor& socket, std::span<char> buffer) {
  const auto received = recv(socket.fd(), buffer.data(), buffer.size(), 0);
  if (received < 0 && errno == ECONNRESET)
    return 0;
  return static_cast<std::size_t>(check_result(received, "recv"));
}

poller::poller() : epoll_(check_result(epoll_create1(EPOLL_CLOEXEC), "epoll_create")) {}

void poller::add(const file_descriptor& socket, std::uint64_t tag) {
  epoll_event event{.events = EPOLLIN, .data = {.u64 = tag}};
  check_result(epoll_ctl(epoll_.fd(), EPOLL_CTL_ADD, socket.fd(), &event), "epoll_ctl");
}

std::span<const epoll_event> poller::wait() {
  return poll_with_timeout(io_timeout);
}

std::span<const epoll_event> poller::busy_wait() {
  const auto deadline = std::chrono::steady_clock::now() + io_timeout;
  for (;; std::this_thread::yield()) // A latency probe may share this core.
    if (const auto ready = poll_nonblocking();
        !ready.empty() || std::chrono::steady_clock::now() > deadline)
      return ready;
}

std::span<const epoll_event> poller::poll_with_timeout(std::chrono::milliseconds timeout) {
  const auto timeout_ms = static_cast<int>(timeout.count());
  const int ready =
      epoll_wait(epoll_.fd(), events_.data(), static_cast<int>(events_.size()), timeout_ms);
  return {events_.data(), static_cast<std::size_t>(check_result(ready, "epoll_wait"))};
}

} // namespace troupe
