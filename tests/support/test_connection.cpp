#include "support/test_connection.hpp"

#include "support/test_settings.hpp"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace troupe {
namespace {

[[noreturn]] void throw_errno(const char* description, int code = errno) {
  throw std::system_error(code, std::generic_category(), description);
}

sockaddr_in make_loopback_address(std::uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

/// A new socket on which `attach` (connect or bind) has succeeded.
template <class Address>
int open_socket(const Address& address, decltype(::connect) attach) {
  const auto* generic = reinterpret_cast<const sockaddr*>(&address);
  const int socket = ::socket(generic->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (socket >= 0 && attach(socket, generic, sizeof address) == 0)
    return socket;
  const int code = errno;
  ::close(socket);
  throw_errno("cannot open a socket", code);
}

bool is_ready(int socket, short event, std::chrono::milliseconds timeout) {
  pollfd request{.fd = socket, .events = event};
  return TEMP_FAILURE_RETRY(::poll(&request, 1, static_cast<int>(timeout.count()))) > 0;
}

} // namespace

test_connection::test_connection(std::uint16_t port)
    : socket_{open_socket(make_loopback_address(port), ::connect)} {
  const int enabled = 1;
  ::setsockopt(socket_, IPPROTO_TCP, TCP_NODELAY, &enabled, sizeof enabled);
}

test_connection::test_connection(const std::filesystem::path& unix_socket) {
  sockaddr_un address{.sun_family = AF_UNIX};
  unix_socket.native().copy(address.sun_path, sizeof address.sun_path - 1);
  socket_ = open_socket(address, ::connect);
}

test_connection::test_connection(test_connection&& other) noexcept {
  *this = std::move(other);
}

test_connection& test_connection::operator=(test_connection&& other) noexcept {
  close();
  socket_ = std::exchange(other.socket_, -1);
  input_ = std::move(other.input_);
  consumed_ = other.consumed_;
  return *this;
}

test_connection::~test_connection() {
  close();
}

void test_connection::send_raw(std::string_view bytes) const {
  while (!bytes.empty()) {
    if (!is_ready(socket_, POLLOUT, test_timeout))
      throw std::runtime_error("timed out waiting for the server to read");
    bytes.remove_prefix(send_some(bytes));
  }
}

std::size_t test_connection::send_some(std::string_view bytes) const {
  const auto sent = ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  if (sent < 0 && errno != EAGAIN)
    throw_errno("cannot send");
  return sent < 0 ? 0 : static_cast<std::size_t>(sent);
}

std::string test_connection::read_raw(std::size_t size) {
  while (get_unread_input().size() < size)
    receive_or_throw();
  return input_.substr(std::exchange(consumed_, consumed_ + size), size);
}

std::string test_connection::read_line() {
  while (!get_unread_input().contains("\r\n"))
    receive_or_throw();
  auto line = read_raw(get_unread_input().find("\r\n"));
  consumed_ += 2;
  return line;
}

std::string test_connection::read_until_closed() {
  while (receive()) {
  }
  return read_raw(get_unread_input().size());
}

bool test_connection::was_closed() {
  return get_unread_input().empty() && !receive();
}

bool test_connection::has_input() const {
  char next = 0;
  return !get_unread_input().empty() || ::recv(socket_, &next, 1, MSG_PEEK | MSG_DONTWAIT) > 0;
}

void test_connection::close_output() const {
  ::shutdown(socket_, SHUT_WR);
}

void test_connection::close() {
  if (socket_ >= 0)
    ::close(std::exchange(socket_, -1));
}

bool test_connection::receive() {
  if (!is_ready(socket_, POLLIN, test_timeout))
    throw std::runtime_error("timed out waiting for the server to reply");
  std::array<char, 65536> chunk;
  const auto size = ::recv(socket_, chunk.data(), chunk.size(), 0);
  if (size <= 0)
    return false;
  input_.erase(0, std::exchange(consumed_, 0));
  input_.append(chunk.data(), static_cast<std::size_t>(size));
  return true;
}

void test_connection::receive_or_throw() {
  if (!receive())
    throw std::runtime_error("the server closed the connection");
}

std::uint16_t find_free_port() {
  auto address = make_loopback_address(0);
  const int socket = open_socket(address, ::bind);
  socklen_t size = sizeof address;
  ::getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size);
  ::close(socket);
  return ntohs(address.sin_port);
}

} // namespace troupe
