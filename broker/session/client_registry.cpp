#include "broker/session/client_registry.hpp"

namespace troupe {

client_registry::client_registry(const options& settings, event_loop& loop,
                                 keyspace_directory& keyspace, wait_queues& waits,
                                 const access_control& access, request_dispatcher& dispatcher,
                                 std::function<void(client&)> on_close)
    : scheduler(loop, keyspace, *this, dispatcher), eviction(settings, keyspace, *this),
      environment_{settings, keyspace, waits, access, *this, scheduler, eviction},
      on_close_(std::move(on_close)) {}

// NOLINTNEXTLINE(performance-unnecessary-value-param): try_emplace does move it.
void client_registry::accept(accepted_socket socket, io_thread& io) {
  if (std::cmp_greater_equal(clients_.size(), environment_.settings.max_clients)) {
    ++counts.rejected;
    return reject_connection(socket, "-ERR max number of clients reached\r\n");
  }
  ++counts.accepted;
  ++last_id_;
  environment_.keyspace.refresh_time();
  clients_.try_emplace(last_id_, environment_, last_id_, std::move(socket), io);
}

void client_registry::destroy(client& peer) {
  on_close_(peer);
  clients_.erase(std::uint64_t{peer.id});
}

void client_registry::drop_all() {
  for (auto& [id, peer] : clients_)
    peer.drop();
}

void client_registry::close_all() {
  scheduler.clear();
  for_each(on_close_);
  clients_.clear();
}

client* client_registry::find(std::uint64_t id) {
  const auto found = clients_.find(id);
  return found != clients_.end() && !found->second.is_dropped() ? &found->second : nullptr;
}

void client_registry::update_idle_timer() {
  keyspace_directory& keyspace = environment_.keyspace;
  const bool has_timeout = environment_.settings.idle_timeout_seconds > 0;
  keyspace.timers().set(idle_timer_, has_timeout ? keyspace.time().now() + std::chrono::seconds{1}
                                                 : instant::max());
}

void client_registry::drop_idle_clients() {
  environment_.keyspace.refresh_time();
  const instant cutoff = environment_.keyspace.get_batch_time() -
                         std::chrono::seconds{environment_.settings.idle_timeout_seconds};
  for (auto& [id, peer] : clients_)
    if (peer.last_active < cutoff && !peer.is_waiting() && !peer.is_subscribed() &&
        !peer.monitoring)
      peer.drop();
  update_idle_timer();
}

} // namespace troupe
