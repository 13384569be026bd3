#pragma once

#include "broker/net/tls_context.hpp"

#include <atomic>
#include <chrono>
#include <span>

#include <sys/types.h>

struct ssl_st;

namespace troupe {

/// One end of a TLS session over a non-blocking socket, which it does not own. `receive` and `send`
/// fail as `recv` and `send` do: they return -1, with `errno` set to EAGAIN if they would block.
///
/// It is not thread-safe. The handshake runs inside the first calls of `receive` and `send`.
class tls_transport {
public:
  /// The owner must close a connection whose handshake takes longer.
  static constexpr std::chrono::seconds handshake_timeout{10};

  /// Throws `std::bad_alloc`.
  tls_transport(const tls_context& context, int descriptor, std::string peer_address);
  /// Selects client mode; call it before any other method. The peer's certificate must have one of
  /// `expected_names`, or `host` if that is empty.
  void set_client_mode(const std::string& host, std::span<const std::string> expected_names);

  ssize_t receive(std::span<char> buffer);
  /// Whether `receive` has buffered data, for which the socket will not become readable.
  bool has_buffered_input() const { return has_buffered_input_; }
  /// Whether `receive` is blocked until the socket is writable rather than readable.
  bool receive_needs_writable() const { return receive_needs_writable_; }

  /// After EAGAIN, the next call must start with the same bytes.
  ssize_t send(std::span<const std::string_view> pieces);
  /// Directly after that EAGAIN: whether `send` is blocked until the socket is readable rather than
  /// writable.
  bool send_needs_readable() const;

  /// Empty unless the session has failed.
  const std::string& last_error() const { return last_error_; }

  /// Sends the TLS close_notify alert on a best-effort basis.
  void send_close_notify();

  /// Thread-safe.
  bool is_established() const { return established_.load(std::memory_order_relaxed); }

private:
  bool has_failed() const { return !last_error_.empty(); }
  ssize_t translate_error(int result);

  std::unique_ptr<ssl_st, void (*)(ssl_st*)> session_;
  std::string peer_address_;
  std::string last_error_;
  std::atomic<bool> established_{false};
  bool has_buffered_input_ = false;
  bool receive_needs_writable_ = false;
};

} // namespace troupe
