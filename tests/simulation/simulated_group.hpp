#pragma once

#include "simulation/simulated_etcd.hpp"
#include "simulation/simulated_host.hpp"
#include "simulation/simulated_network.hpp"

#include <deque>

namespace troupe {

/// A guarantee was violated.
struct simulation_failure : std::runtime_error {
  template <class... Args>
  explicit simulation_failure(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

/// Three real servers, etcd and the network between them, on one thread and in simulated time.
class simulated_group {
public:
  static constexpr std::size_t host_count = 3;
  static constexpr std::uint16_t first_port = 7001;

  explicit simulated_group(std::uint64_t seed);
  ~simulated_group();

  void run_for(simulated_time duration);
  /// Returns whether `condition` became true within `timeout`.
  bool run_until(const std::function<bool()>& condition, simulated_time timeout);

  /// Null unless exactly one node leads.
  simulated_host* find_leader();
  /// Whether the leader serves, with all nodes in its in-sync set.
  bool is_healthy();
  /// Blocks all routes between `host` and the other hosts.
  void isolate(const simulated_host& host);
  /// Sends a command as an operator would, and ignores the reply.
  void send_command(const simulated_host& host, std::string_view line);

  simulation_context context;
  simulated_etcd etcd{context};
  simulated_network network{*this};
  std::deque<simulated_host> hosts;
};

} // namespace troupe
