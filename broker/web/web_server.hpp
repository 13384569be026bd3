#pragma once

#include "broker/config/options.hpp"
#include "broker/web/readiness.hpp"
#include "broker/web/server_metrics.hpp"
#include "store/base/clock.hpp"

#include <functional>
#include <memory>

namespace troupe {

class client_registry;

class event_loop;
struct io_thread;

/// Serves the dashboard, the metrics and the probes on a dedicated thread.
///
/// Tasks that it posts to the keyspace loop hold its connections, so it must outlive that loop, and
/// must be stopped before the loop is destroyed.
class web_server {
public:
  struct dependencies {
    const options& settings;
    const clock& time;
    event_loop& keyspace_loop;
    /// Accepts the internal connections through which HTTP requests run commands, on `io`.
    client_registry& clients;
    io_thread& io;
    // These two are called on the keyspace thread.
    std::function<http_response(readiness_kind)> check_readiness;
    std::function<server_metrics()> collect_metrics;
  };

  web_server();
  ~web_server();

  /// Starts serving if `http-port` enables it. Returns the port, or 0.
  std::expected<std::uint16_t, error> open(dependencies server);
  /// Reloads the certificates in `settings` for new connections.
  void reload_tls(const tls_options& settings);
  /// Logs the dashboard's URL.
  void log_url() const;
  void stop();

private:
  class impl;
  std::unique_ptr<impl> impl_;
};

} // namespace troupe
