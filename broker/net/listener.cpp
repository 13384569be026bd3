#include "broker/net/listener.hpp"

#include <utility>

#include <boost/asio/basic_socket_acceptor.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/steady_timer.hpp>
#include <spdlog/spdlog.h>

#include <filesystem>
#include <sstream>

namespace troupe {

namespace asio = boost::asio;

using asio::ip::tcp;
using boost::system::error_code;
using any_protocol = asio::generic::stream_protocol;

namespace {

constexpr std::chrono::milliseconds accept_retry_delay{50};

std::string format_tcp_endpoint(const any_protocol::endpoint& endpoint) {
  tcp::endpoint tcp_endpoint;
  std::memcpy(tcp_endpoint.data(), endpoint.data(), endpoint.size());
  return (std::ostringstream{} << tcp_endpoint).str();
}

template <int Name>
using tcp_option = asio::detail::socket_option::integer<IPPROTO_TCP, Name>;

} // namespace

void reject_connection(const accepted_socket& socket, std::string_view message) {
  if (!socket.tls)
    ::send(socket.descriptor, message.data(), message.size(), MSG_NOSIGNAL);
  ::close(socket.descriptor);
}

/// One listening socket. Asio handlers may run after its destruction, so they hold a `weak_ptr`.
class listener::port_acceptor : public std::enable_shared_from_this<port_acceptor> {
public:
  port_acceptor(listener& owner, port_kind kind)
      : acceptor(owner.loop_.io()), owner_(owner), retry_timer_(owner.loop_.io()), kind_(kind) {}

  /// Throws `boost::system::system_error`.
  void bind(const any_protocol::endpoint& endpoint) {
    acceptor.open(endpoint.protocol());
    acceptor.set_option(asio::socket_base::reuse_address{true});
    if (endpoint.protocol().family() == AF_INET6)
      acceptor.set_option(asio::ip::v6_only{true});
    acceptor.bind(endpoint);
  }

  void listen() {
    acceptor.listen(static_cast<int>(owner_.settings_.tcp_backlog));
    accept_next();
  }

  asio::basic_socket_acceptor<any_protocol> acceptor;

private:
  void accept_next() {
    acceptor.async_accept(
        [this, alive = weak_from_this()](const error_code& code, any_protocol::socket socket) {
          if (alive.expired())
            return;
          if (code)
            return retry_later(code);
          is_failing_ = false;
          dispatch_socket(socket);
          accept_next();
        });
  }

  /// Backs off, typically for lack of file descriptors. New connections wait in the listen backlog.
  void retry_later(const error_code& reason) {
    if (!std::exchange(is_failing_, true))
      spdlog::warn("cannot accept connections: {}; see ulimit -n", reason.message());
    retry_timer_.expires_after(accept_retry_delay);
    retry_timer_.async_wait([this, alive = weak_from_this()](const error_code& /*cancelled*/) {
      if (!alive.expired())
        accept_next();
    });
  }

  void dispatch_socket(any_protocol::socket& socket) {
    error_code socket_error;
    const auto local = socket.local_endpoint(socket_error);
    const auto remote = socket.remote_endpoint(socket_error);
    if (socket_error)
      return;
    socket.non_blocking(true, socket_error);
    const std::string& path = owner_.settings_.unix_socket;
    if (local.protocol().family() == AF_UNIX)
      return owner_.on_accept_({socket.release(), true, path, path});
    socket.set_option(tcp::no_delay{true}, socket_error);
    if (const auto idle_seconds = static_cast<int>(owner_.settings_.tcp_keepalive_seconds);
        idle_seconds > 0) {
      socket.set_option(asio::socket_base::keep_alive{true}, socket_error);
      socket.set_option(tcp_option<TCP_KEEPIDLE>{idle_seconds}, socket_error);
      socket.set_option(tcp_option<TCP_KEEPINTVL>{std::max(idle_seconds / 3, 1)}, socket_error);
      socket.set_option(tcp_option<TCP_KEEPCNT>{3}, socket_error);
    }
    std::shared_ptr<tls_transport> transport;
    const bool is_sentinel = kind_ == port_kind::sentinel;
    if (kind_ == port_kind::tls || (is_sentinel && owner_.settings_.tls_replication))
      transport = std::make_shared<tls_transport>(owner_.tls_, socket.native_handle(),
                                                  format_tcp_endpoint(remote));
    owner_.on_accept_({socket.release(), false, format_tcp_endpoint(remote),
                       format_tcp_endpoint(local), std::move(transport), is_sentinel});
  }

  listener& owner_;
  asio::steady_timer retry_timer_;
  const port_kind kind_;
  bool is_failing_ = false;
};

listener::listener(event_loop& loop, const options& settings,
                   std::move_only_function<void(accepted_socket)> on_accept)
    : loop_(loop), settings_(settings), on_accept_(std::move(on_accept)) {}

listener::~listener() {
  if (owns_unix_socket_)
    ::unlink(settings_.unix_socket.c_str());
}

std::expected<std::uint16_t, error> listener::open() {
  if (settings_.tls_port != 0) {
    tls_ = TRY(make_server_tls(settings_));
    TRY(open_port(settings_.tls_port, port_kind::tls, tls_acceptors_));
  }
  std::uint16_t port = 0;
  if (settings_.port != 0 || (settings_.tls_port == 0 && settings_.unix_socket.empty()))
    port = TRY(open_port(settings_.port, port_kind::plain, plain_acceptors_));
  if (settings_.sentinel_port != 0)
    TRY(open_port(settings_.sentinel_port, port_kind::sentinel, sentinel_acceptors_));
  if (!settings_.unix_socket.empty())
    TRY(open_unix());
  if (plain_acceptors_.empty() && tls_acceptors_.empty() && !unix_acceptor_)
    return error{"none of the addresses in --bind exists on this machine"};
  return port;
}

std::expected<void, error> listener::reconfigure(const options& changed, bool reload_tls) {
  tls_context context = reload_tls && changed.tls_port != 0 ? TRY(make_server_tls(changed)) : tls_;
  const auto get_acceptors = [&](std::int64_t options::* port,
                                 port_kind kind) -> std::expected<acceptor_list, error> {
    if (changed.*port == settings_.*port)
      return kind == port_kind::tls ? tls_acceptors_ : plain_acceptors_;
    acceptor_list acceptors;
    if (changed.*port != 0)
      if (const auto opened = open_port(changed.*port, kind, acceptors); !opened)
        return make_error("Unable to listen on this port: {}", opened.error().message());
    return acceptors;
  };
  acceptor_list plain = TRY(get_acceptors(&options::port, port_kind::plain));
  acceptor_list tls_acceptors = TRY(get_acceptors(&options::tls_port, port_kind::tls));
  if (plain.empty() && tls_acceptors.empty() && !unix_acceptor_)
    return error{"port and tls-port cannot both be 0 without unixsocket"};
  tls_ = std::move(context);
  plain_acceptors_ = std::move(plain);
  tls_acceptors_ = std::move(tls_acceptors);
  return {};
}

std::expected<std::uint16_t, error> listener::open_port(std::int64_t requested_port, port_kind kind,
                                                        acceptor_list& acceptors) {
  auto port = static_cast<std::uint16_t>(requested_port);
  for (const std::string& host : settings_.bind)
    port = TRY(open_tcp(host, port, kind, acceptors));
  return port;
}

std::expected<std::uint16_t, error> listener::open_tcp(std::string_view host, std::uint16_t port,
                                                       port_kind kind, acceptor_list& acceptors) {
  const bind_address address{host};
  const std::string_view flag = kind == port_kind::tls        ? "--tls-port"
                                : kind == port_kind::sentinel ? "--sentinel-port"
                                                              : "--port";
  const auto opened = std::make_shared<port_acceptor>(*this, kind);
  try {
    tcp::endpoint endpoint{asio::ip::make_address(address.numeric), port};
    opened->bind(endpoint);
    opened->listen();
    std::memcpy(endpoint.data(), opened->acceptor.local_endpoint().data(), endpoint.size());
    acceptors.push_back(opened);
    return endpoint.port();
  } catch (const boost::system::system_error& exception) {
    if (exception.code() == asio::error::address_in_use)
      return make_error("port {} on {} is already in use, perhaps by Redis or another Troupe. Stop "
                        "that program, or choose another port with {}.",
                        port, address.numeric, flag);
    if (address.is_optional)
      return port;
    return make_error("cannot listen on {} port {}: {}. Check --bind and {}.", address.numeric,
                      port, exception.code().message(), flag);
  }
}

std::expected<void, error> listener::open_unix() {
  const std::string& path = settings_.unix_socket;
  try {
    const asio::local::stream_protocol::endpoint endpoint{path};
    if (std::filesystem::is_socket(path)) {
      error_code connect_error;
      asio::local::stream_protocol::socket{loop_.io()}.connect(endpoint, connect_error);
      if (!connect_error)
        return make_error("another server is listening on {}. Stop it, or choose another path with "
                          "--unixsocket.",
                          path);
      std::filesystem::remove(path);
    }
    unix_acceptor_ = std::make_shared<port_acceptor>(*this, port_kind::plain);
    unix_acceptor_->bind(endpoint);
    owns_unix_socket_ = true;
    std::filesystem::permissions(path, std::filesystem::perms(settings_.unix_socket_mode));
    unix_acceptor_->listen();
    return {};
  } catch (const std::runtime_error& exception) {
    return make_error("cannot listen on {}: {}. Check --unixsocket.", path, exception.what());
  }
}

} // namespace troupe
