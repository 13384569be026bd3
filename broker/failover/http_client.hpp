#pragma once

#include "actors/runtime/timer_queue.hpp"
#include "broker/config/replication_options.hpp"
#include "broker/net/coroutine_scope.hpp"
#include "broker/net/outbound_socket.hpp"

#include <optional>

namespace troupe {

/// Posts JSON to one of several equivalent HTTP endpoints over a persistent connection, and
/// switches to the next endpoint after any error.
class http_client {
public:
  static constexpr std::size_t max_response_bytes = std::size_t{16} << 20;

  struct request {
    std::string path;
    std::string body;
    std::chrono::milliseconds timeout;
    /// The Authorization header, unless it is empty.
    std::string authorization;
  };
  struct response {
    unsigned status = 0;
    std::string body;
  };
  using result = std::expected<response, error>;

  /// Called for each new connection that uses TLS.
  using tls_provider = std::function<tls_context()>;

  /// `scope` runs the callers of `post`, and must be destroyed together with this client.
  http_client(event_loop& loop, const clock& time, coroutine_scope& scope,
              std::vector<etcd_endpoint> endpoints, tls_provider get_tls);

  /// At most one call may be in progress. A request that has failed may still take effect.
  awaitable<result> post(request message);

private:
  void send_request(const request& message);
  awaitable<result> read_response();
  void on_input();
  void on_error(const error& reason);

  event_loop& loop_;
  const clock& clock_;
  coroutine_scope& scope_;
  timer_queue timers_;
  callback_timer timeout_timer_;
  const std::vector<etcd_endpoint> endpoints_;
  tls_provider get_tls_;
  std::size_t endpoint_index_ = 0;
  std::optional<outbound_socket> socket_;
  /// Set while a request is in flight.
  std::optional<std::chrono::milliseconds> request_timeout_;
  /// The socket error or timeout of that request.
  std::optional<error> transport_error_;
  /// Set while `read_response` waits for input.
  task resume_reader_;
};

} // namespace troupe
