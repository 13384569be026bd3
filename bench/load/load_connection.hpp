#pragma once

#include "bench/load/native_scanner.hpp"
#include "bench/load/reply_scanner.hpp"
#include "bench/net/sockets.hpp"

#include <fmt/core.h>

#include <optional>
#include <stdexcept>

namespace troupe {

/// Reads from `socket` once. The result is valid until the next call.
inline std::string_view receive_or_throw(const file_descriptor& socket) {
  static std::array<char, std::size_t{256} << 10> buffer; // Shared, to stay in the CPU cache.
  const auto size = receive_some(socket, buffer);
  if (size == 0)
    throw std::runtime_error("the server closed a connection");
  return {buffer.data(), size};
}

inline void subtract_replies(std::size_t reply_count, std::size_t& pending_count) {
  if (reply_count > pending_count)
    throw std::runtime_error(fmt::format("the server sent more replies ({}) than were pending ({})",
                                         reply_count, pending_count));
  pending_count -= reply_count;
}

/// A socket whose replies are checked and counted.
class load_connection {
public:
  load_connection(std::uint16_t port, wire_protocol protocol,
                  const std::vector<std::string>& expected)
      : socket_(connect_to(port)), scanner_(protocol, expected) {
    if (protocol == wire_protocol::native)
      native_.emplace(expected);
    if (protocol == wire_protocol::nats)
      send("CONNECT {\"verbose\":false}\r\n");
  }

  void add_to_poller(poller& sockets, std::size_t tag) const { sockets.add(socket_, tag); }
  void set_expected_replies(std::vector<std::string> expected) {
    scanner_.set_expected_replies(std::move(expected));
  }
  void send(std::string_view bytes) const { send_all(socket_, bytes); }

  /// Reads once and subtracts the completed replies from `pending_count`. Returns the byte count.
  std::size_t receive(std::size_t& pending_count) {
    const std::string_view bytes = receive_or_throw(socket_);
    subtract_replies(native_ ? native_->scan(bytes) : scanner_.scan(bytes), pending_count);
    return bytes.size();
  }

  void wait_for_replies(std::size_t reply_count) {
    while (reply_count > 0)
      receive(reply_count);
  }

private:
  file_descriptor socket_;
  reply_scanner scanner_;
  std::optional<native_scanner> native_;
};

/// Waits until a socket is readable. Throws after `io_timeout`.
inline std::span<const epoll_event> wait_until_readable(poller& sockets) {
  const auto events = sockets.busy_wait();
  if (events.empty())
    throw std::runtime_error(fmt::format("no reply from the server for {} s", io_timeout.count()));
  return events;
}

} // namespace troupe
