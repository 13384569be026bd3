#include "simulation/simulated_network.hpp"

#include "simulation/simulated_group.hpp"

#include <system_error>

#include <poll.h>
#include <ranges>
#include <sys/socket.h>
#include <unistd.h>

namespace troupe {

namespace {

constexpr std::chrono::milliseconds retransmission_interval{200};
constexpr std::chrono::milliseconds max_network_latency{400};

} // namespace

struct simulated_network::connection {
  struct endpoint {
    std::size_t host = 0;
    /// The network's end of a server's socket.
    int descriptor = -1;
    receiver on_data;
    std::string undelivered;
    bool is_delivery_scheduled = false;
    bool is_closed = false;
  };

  std::array<endpoint, 2> ends;
};

simulated_network::~simulated_network() {
  for (const auto& [link, owner] : sockets_)
    ::close(link->ends[owner].descriptor);
}

int simulated_network::open_socket(const connection_pointer& link, side owner) {
  std::array<int, 2> pair{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, pair.data()) != 0)
    throw std::system_error{errno, std::generic_category(), "socketpair"};
  link->ends[owner].descriptor = pair[0];
  sockets_.emplace_back(link, owner);
  return pair[1];
}

int simulated_network::connect_server(std::size_t from, std::size_t to) {
  return open_socket(std::make_shared<connection>(connection{{{{from}, {to}}}}), 0);
}

simulated_network::connection_pointer simulated_network::connect_client(std::size_t to,
                                                                        receiver on_data) {
  return std::make_shared<connection>(connection{{{{client_index, -1, std::move(on_data)}, {to}}}});
}

void simulated_network::send_from_client(const connection_pointer& link, std::string_view bytes) {
  send(link, 1, bytes);
}

void simulated_network::close_client(const connection_pointer& link) {
  close_side(link, 0);
}

void simulated_network::send(const connection_pointer& link, side to, std::string_view bytes) {
  link->ends[to].undelivered += bytes;
  schedule_delivery(link, to, group_.context.draw_latency(max_network_latency));
}

void simulated_network::close_side(const connection_pointer& link, side closed) {
  connection::endpoint& end = link->ends[closed];
  end.is_closed = true;
  if (end.descriptor >= 0)
    ::close(std::exchange(end.descriptor, -1));
  send(link, 1 - closed, {});
  sockets_.remove({link, closed});
}

void simulated_network::schedule_delivery(const connection_pointer& link, side to,
                                          simulated_time delay) {
  if (!std::exchange(link->ends[to].is_delivery_scheduled, true))
    group_.context.schedule(delay, [this, link, to] { deliver(link, to); });
}

void simulated_network::deliver(const connection_pointer& link, side to) {
  connection::endpoint& end = link->ends[to];
  const connection::endpoint& peer = link->ends[1 - to];
  end.is_delivery_scheduled = false;
  if (end.is_closed)
    return;
  const auto is_powered = [this](std::size_t host) {
    return host == client_index || group_.hosts[host].is_powered();
  };
  if (!is_reachable(peer.host, end.host) || !is_powered(peer.host) || !is_powered(end.host))
    return schedule_delivery(link, to, retransmission_interval);
  if (end.on_data) {
    if (!end.undelivered.empty())
      end.on_data(std::exchange(end.undelivered, {}));
    if (peer.is_closed && !end.is_closed)
      end.on_data({});
    return;
  }
  simulated_host& host = group_.hosts[end.host];
  if (!host.is_running())
    return close_side(link, to);
  if (end.descriptor < 0)
    host.accept(open_socket(link, to));
  const ssize_t count =
      ::send(end.descriptor, end.undelivered.data(), end.undelivered.size(), MSG_NOSIGNAL);
  end.undelivered.erase(0, std::max<ssize_t>(count, 0));
  if (!end.undelivered.empty())
    schedule_delivery(link, to, retransmission_interval);
  else if (peer.is_closed)
    ::shutdown(end.descriptor, SHUT_WR);
  host.schedule({}, [] {});
}

void simulated_network::collect_output(std::size_t host) {
  std::vector<std::pair<connection_pointer, side>> sockets;
  std::vector<pollfd> states;
  for (const auto& [link, owner] : sockets_) {
    if (link->ends[owner].host == host) {
      sockets.emplace_back(link, owner);
      states.push_back({.fd = link->ends[owner].descriptor, .events = POLLIN});
    }
  }
  ::poll(states.data(), states.size(), 0);
  for (const auto& [socket, state] : std::views::zip(sockets, states)) {
    const auto& [link, owner] = socket;
    std::array<char, 65536> buffer;
    for (bool has_more = state.revents != 0; has_more;) {
      const ssize_t count = ::recv(state.fd, buffer.data(), buffer.size(), 0);
      has_more = count == std::ssize(buffer) || (count > 0 && (state.revents & POLLHUP) != 0);
      if (count > 0)
        send(link, 1 - owner, {buffer.data(), buffer.data() + count});
      else if (count == 0 || errno != EAGAIN)
        close_side(link, owner);
    }
  }
}

} // namespace troupe
