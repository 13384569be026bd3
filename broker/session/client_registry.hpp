#pragma once

#include "broker/session/client_environment.hpp"
#include "broker/session/client_eviction.hpp"
#include "broker/session/client_scheduler.hpp"

#include <map>

namespace troupe {

/// Owns all clients: accepts them, finds them by id, and closes idle ones.
class client_registry {
public:
  struct statistics {
    std::uint64_t accepted = 0;
    std::uint64_t rejected = 0;
    std::uint64_t output_limit_disconnections = 0;
  };

  /// `on_close` is called with each client just before it is destroyed.
  client_registry(const options& settings, event_loop& loop, keyspace_directory& keyspace,
                  wait_queues& waits, const access_control& access, request_dispatcher& dispatcher,
                  std::function<void(client&)> on_close);

  /// Creates a client, or rejects the socket at `maxclients`.
  void accept(accepted_socket socket, io_thread& io);
  void destroy(client& peer);
  void drop_all();
  void close_all();

  /// By id. Includes clients that are dropped and not yet destroyed.
  const std::map<std::uint64_t, client>& all() const { return clients_; }
  /// Null if the client is dropped or destroyed.
  client* find(std::uint64_t id);
  void for_each(absl::FunctionRef<void(client&)> visit) {
    for (auto& [id, peer] : clients_)
      visit(peer);
  }

  /// Starts or stops checking for idle clients, as the `timeout` option says.
  void update_idle_timer();

  client_scheduler scheduler;
  client_eviction eviction;
  statistics counts;

private:
  void drop_idle_clients();

  client_environment environment_;
  std::function<void(client&)> on_close_;
  std::map<std::uint64_t, client> clients_;
  std::uint64_t last_id_ = 0;
  callback_timer idle_timer_{[this] { drop_idle_clients(); }};
};

} // namespace troupe
