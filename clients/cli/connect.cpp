#include "clients/cli/connect.hpp"

#include "clients/cli/output.hpp"

#include <atomic>

namespace troupe::cli {

sdk::client_options replace_address(sdk::client_options options, const sdk::node_address& node) {
  options.host = node.host;
  options.port = node.port;
  options.other_nodes.clear();
  options.unix_socket.clear();
  return options;
}

sdk::client connect_with_logging(sdk::client_options options) {
  const auto has_connected = std::make_shared<std::atomic<bool>>();
  options.on_connection = [has_connected, address = options.address()](bool is_connected,
                                                                       std::string_view reason) {
    if (*has_connected)
      print_notice(is_connected ? "reconnected to " + address
                                : "lost a connection to " + address +
                                      ", and will retry: " + std::string{reason});
  };
  sdk::client client{std::move(options)};
  try {
    client.call("PING");
  } catch (const sdk::server_error& error) {
    if (error.code() != "NOPERM")
      throw;
  }
  *has_connected = true;
  return client;
}

} // namespace troupe::cli
