#pragma once

#include "actors/runtime/event_loop.hpp"
#include "broker/config/options.hpp"
#include "broker/net/tls_transport.hpp"

#include <string>
#include <vector>

namespace troupe {

/// A new non-blocking connection. The receiver must close `descriptor`.
struct accepted_socket {
  int descriptor;
  bool is_unix;
  /// `host:port`, or the path of the Unix socket.
  std::string address;
  std::string local_address;
  /// Null for a plaintext connection.
  std::shared_ptr<tls_transport> tls;
  /// It was accepted on `sentinel-port`.
  bool is_sentinel = false;
};

/// Sends `message` on a best-effort basis, unless the socket uses TLS, and closes the socket.
void reject_connection(const accepted_socket& socket, std::string_view message);

/// The listening sockets.
class listener {
public:
  /// `settings` must outlive it.
  listener(event_loop& loop, const options& settings,
           std::move_only_function<void(accepted_socket)> on_accept);
  ~listener();

  /// Listens on all configured addresses. Returns the plaintext TCP port, or 0 if there is none.
  std::expected<std::uint16_t, error> open();
  /// Switches to the ports of `changed`. With `reload_tls`, reloads the certificates for new
  /// connections. On failure nothing has changed.
  std::expected<void, error> reconfigure(const options& changed, bool reload_tls);

private:
  class port_acceptor;
  using acceptor_list = std::vector<std::shared_ptr<port_acceptor>>;

  enum class port_kind : std::uint8_t { plain, tls, sentinel };

  /// Opens an acceptor on each `bind` address. Returns their port, which the kernel selects if
  /// `requested_port` is 0.
  std::expected<std::uint16_t, error> open_port(std::int64_t requested_port, port_kind kind,
                                                acceptor_list& acceptors);
  std::expected<std::uint16_t, error> open_tcp(std::string_view host, std::uint16_t port,
                                               port_kind kind, acceptor_list& acceptors);
  std::expected<void, error> open_unix();

  event_loop& loop_;
  const options& settings_;
  std::move_only_function<void(accepted_socket)> on_accept_;
  acceptor_list plain_acceptors_;
  acceptor_list tls_acceptors_;
  acceptor_list sentinel_acceptors_;
  std::shared_ptr<port_acceptor> unix_acceptor_;
  tls_context tls_;
  bool owns_unix_socket_ = false;
};

} // namespace troupe
