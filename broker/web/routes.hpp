#pragma once

#include "broker/config/web_options.hpp"
#include "broker/web/metrics.hpp"
#include "broker/web/readiness.hpp"
#include "broker/web/session_tokens.hpp"

namespace troupe {

/// Validates each request and dispatches it by path.
class routes {
public:
  /// Called on the web thread.
  struct server_callbacks {
    std::function<void(accepted_socket)> accept_socket;
    /// Responds to a readiness probe.
    std::function<void(exchange_ptr, readiness_kind)> report_readiness;
    metrics_collector collect_metrics;
  };

  routes(event_loop& loop, const clock& time, const web_options& settings, server_callbacks server)
      : loop_(loop), settings_(settings), server_(std::move(server)), tokens_(time) {}

  void handle_request(const exchange_ptr& exchange);

private:
  void handle_get(const exchange_ptr& exchange);
  void handle_post(const exchange_ptr& exchange);
  /// Opens a link as the request's user, or responds with an error.
  void open_link(const exchange_ptr& exchange, std::string_view auth_challenge, std::string_view db,
                 std::move_only_function<void(const command_link::pointer&)> callback);

  event_loop& loop_;
  const web_options& settings_;
  server_callbacks server_;
  session_tokens tokens_;
};

} // namespace troupe
