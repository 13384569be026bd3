#include "broker/web/web_server.hpp"

#include "broker/session/client_registry.hpp"
#include "broker/web/http_connections.hpp"
#include "broker/web/routes.hpp"

#include <absl/strings/str_replace.h>
#include <spdlog/spdlog.h>

#include <thread>

namespace troupe {

class web_server::impl {
public:
  explicit impl(dependencies server)
      : server_(std::move(server)), settings_(server_.settings),
        loop_(server_.keyspace_loop.get_actor_system()),
        routes_(loop_, server_.time, settings_,
                {std::bind_front(&impl::accept_client, this),
                 std::bind_front(&impl::report_readiness, this),
                 std::bind_front(&impl::collect_metrics, this)}),
        connections_(loop_, server_.time, std::bind_front(&routes::handle_request, &routes_)) {}

  std::expected<std::uint16_t, error> open() {
    uses_tls_ = settings_.http_tls.value_or(settings_.tls_port != 0);
    if (uses_tls_)
      tls_ = TRY(make_server_tls(settings_));
    const std::int64_t automatic_port =
        std::max(settings_.port, settings_.tls_port) + web_options::automatic_port_offset;
    if (settings_.http_port != web_options::automatic_port)
      TRY(listen_on(settings_.http_port));
    else if (automatic_port > UINT16_MAX || !listen_on(automatic_port))
      TRY(listen_on(0));
    thread_ = std::jthread{[this] {
      loop_.run();
      connections_.close_all();
      listener_.reset();
    }};
    return port_;
  }

  void reload_tls(const tls_options& settings) {
    if (!uses_tls_)
      return;
    loop_.post([this, settings] {
      if (auto context = make_server_tls(settings))
        tls_ = std::move(context).value();
      else
        spdlog::warn("cannot reload the HTTP certificate; keeping the previous one: {}",
                     context.error().message());
    });
  }

  std::string get_url() const {
    std::string host = bind_address{settings_.bind.front()}.numeric;
    if (host == "0.0.0.0" || host == "::")
      host = "localhost";
    return fmt::format("{}://{}/", uses_tls_ ? "https" : "http",
                       node_address{host, port_}.to_string());
  }

  void stop() {
    loop_.stop();
    thread_ = {};
  }

private:
  std::expected<void, error> listen_on(std::int64_t port) {
    listener_settings_ = settings_;
    listener_settings_.port = port;
    listener_settings_.tls_port = 0;
    listener_settings_.sentinel_port = 0;
    listener_settings_.unix_socket.clear();
    listener_.emplace(loop_, listener_settings_, [this](accepted_socket socket) {
      connections_.accept_socket(std::move(socket), tls_);
    });
    auto opened = listener_->open();
    if (!opened)
      return error{absl::StrReplaceAll(opened.error().message(), {{"--port", "--http-port"}})};
    port_ = opened.value();
    return {};
  }

  void accept_client(accepted_socket socket) {
    server_.keyspace_loop.post_io_task([this, socket = std::move(socket)]() mutable {
      server_.clients.accept(std::move(socket), server_.io);
    });
  }

  void report_readiness(exchange_ptr exchange, readiness_kind kind) {
    server_.keyspace_loop.post_io_task([this, exchange = std::move(exchange), kind]() mutable {
      loop_.post([exchange = std::move(exchange), response = server_.check_readiness(kind)] {
        exchange->respond(response);
      });
    });
  }

  void collect_metrics(std::move_only_function<void(server_metrics)> callback) {
    server_.keyspace_loop.post_io_task([this, callback = std::move(callback)]() mutable {
      loop_.post([callback = std::move(callback), metrics = server_.collect_metrics()]() mutable {
        callback(std::move(metrics));
      });
    });
  }

  const dependencies server_;
  const options settings_;    // A copy from start-up, since CONFIG SET changes the original.
  options listener_settings_; // `settings_` with the HTTP port as the only listening port.
  bool uses_tls_ = false;
  std::uint16_t port_ = 0;
  event_loop loop_;
  tls_context tls_;
  routes routes_;
  http_connections connections_;
  std::optional<listener> listener_;
  std::jthread thread_;
};

web_server::web_server() = default;
web_server::~web_server() = default;

std::expected<std::uint16_t, error> web_server::open(dependencies server) {
  const options& settings = server.settings;
  const bool has_tcp = settings.port != 0 || settings.tls_port != 0;
  if (settings.http_port == 0 || (settings.http_port == web_options::automatic_port && !has_tcp))
    return std::uint16_t{0};
  impl_ = std::make_unique<impl>(std::move(server));
  return impl_->open();
}

void web_server::reload_tls(const tls_options& settings) {
  if (impl_)
    impl_->reload_tls(settings);
}

void web_server::log_url() const {
  if (impl_)
    spdlog::info("The dashboard is at {}", impl_->get_url());
}

void web_server::stop() {
  if (impl_)
    impl_->stop();
}

} // namespace troupe
