#pragma once

#include "simulation/event_queue.hpp"

#include <array>
#include <list>
#include <set>

namespace troupe {

class simulated_group;

/// TCP between hosts. A server's end of a connection is a Unix socket, so it runs its real I/O
/// code. Bytes that cannot be delivered are retransmitted until they can.
class simulated_network {
public:
  static constexpr std::size_t etcd_index = 100;
  static constexpr std::size_t client_index = 101;

  struct connection;
  using connection_pointer = std::shared_ptr<connection>;
  /// Receives an empty string when the peer has closed.
  using receiver = std::function<void(std::string_view)>;

  explicit simulated_network(simulated_group& group) : group_(group) {}
  ~simulated_network();

  /// Returns the descriptor for the server on host `from`.
  int connect_server(std::size_t from, std::size_t to);
  connection_pointer connect_client(std::size_t to, receiver on_data);
  void send_from_client(const connection_pointer& link, std::string_view bytes);
  void close_client(const connection_pointer& link);

  /// Forwards what the server on `host` has written to its sockets, and detects closed sockets.
  void collect_output(std::size_t host);

  bool is_reachable(std::size_t from, std::size_t to) const {
    return !blocked_routes.contains({from, to});
  }

  std::set<std::pair<std::size_t, std::size_t>> blocked_routes;

private:
  /// Side 0 has connected, and side 1 accepts.
  using side = std::size_t;

  void send(const connection_pointer& link, side to, std::string_view bytes);
  void schedule_delivery(const connection_pointer& link, side to, simulated_time delay);
  void deliver(const connection_pointer& link, side to);
  void close_side(const connection_pointer& link, side closed);
  /// Returns the server's end.
  int open_socket(const connection_pointer& link, side owner);

  simulated_group& group_;
  /// The sides that have a socket.
  std::list<std::pair<connection_pointer, side>> sockets_;
};

} // namespace troupe
