#pragma once

#include "broker/net/tls_context.hpp"
#include "broker/web/http.hpp"
#include "store/base/clock.hpp"
#include "store/base/memory_charge.hpp"

#include <list>

namespace troupe {

/// Serves HTTP/1.1 connections, one request at a time on each, with limits on their number, memory
/// and time.
class http_connections {
public:
  /// At the limit, a new connection evicts the one that has waited longest for a request.
  static constexpr std::size_t max_connections = 256;
  static constexpr std::size_t max_header_bytes = std::size_t{16} << 10;
  static constexpr std::size_t max_body_bytes = std::size_t{1} << 20;
  /// For all requests and responses together. Above it, the oldest connections that exceed an equal
  /// share are closed.
  static constexpr std::size_t max_memory_bytes = std::size_t{64} << 20;
  /// For a complete request to arrive, from the connection's start or the previous response.
  static constexpr std::chrono::seconds request_timeout{10};
  /// For a response, or one part of a stream, to be produced and sent.
  static constexpr std::chrono::seconds response_timeout{60};

  http_connections(event_loop& loop, const clock& time,
                   std::move_only_function<void(const exchange_ptr&)> on_request)
      : loop_(loop), clock_(time), on_request_(std::move(on_request)) {}

  /// `tls` may be null.
  void accept_socket(accepted_socket socket, const tls_context& tls);
  void close_all();

private:
  class connection;

  void enforce_memory_limit();

  memory_charge memory_;
  event_loop& loop_;
  const clock& clock_;
  std::move_only_function<void(const exchange_ptr&)> on_request_;
  /// Ordered by when each began to wait for its latest request.
  std::list<std::shared_ptr<connection>> connections_;
};

} // namespace troupe
