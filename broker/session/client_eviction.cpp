#include "broker/session/client_eviction.hpp"
#include "broker/session/client_registry.hpp"

#include <spdlog/spdlog.h>

namespace troupe {

std::int64_t get_client_memory_limit(const options& settings, std::int64_t used_bytes) {
  if (!settings.client_memory_bytes) {
    const std::int64_t data_limit =
        std::min(settings.max_memory > 0 ? settings.max_memory : INT64_MAX,
                 get_default_max_memory(settings.machine_memory_bytes));
    return settings.machine_memory_bytes / 10 + std::max<std::int64_t>(data_limit - used_bytes, 0);
  }
  const std::int64_t limit = settings.client_memory_percent > 0
                                 ? settings.max_memory / 100 * settings.client_memory_percent
                                 : *settings.client_memory_bytes;
  return limit > 0 ? limit : INT64_MAX;
}

void client_eviction::enforce() {
  const options& settings = settings_;
  const std::int64_t max_limit = get_client_memory_limit(settings, 0);
  limit_bytes_ = get_client_memory_limit(settings, get_used_memory());
  max_argument_count_ = std::min(max_limit, settings.max_request_bytes) / sizeof(std::string_view);
  keyspace_.timers().set(ticker_, max_limit < INT64_MAX ? keyspace_.time().now() + interval
                                                        : instant::max());
  // The automatic limit is on real memory, and replies share large values with the keyspace.
  if (max_limit == INT64_MAX || (!settings.client_memory_bytes && get_used_memory() <= max_limit))
    return;

  std::vector<std::pair<std::size_t, client*>> candidates;
  std::size_t total = 0;
  clients_.for_each([&](client& peer) {
    if (!peer.is_dropped() && !peer.no_evict && !peer.is_replica)
      total += candidates.emplace_back(peer.buffer_bytes(), &peer).first;
  });
  std::ranges::make_heap(candidates);
  for (; total > limit_bytes_; candidates.pop_back()) {
    std::ranges::pop_heap(candidates);
    const auto [bytes, peer] = candidates.back();
    evict(*peer, bytes);
    total -= bytes;
  }
}

void client_eviction::evict(client& peer, std::size_t held_bytes) {
  spdlog::warn("closing client {} at {}: it holds {} bytes, and maxmemory-clients is exceeded",
               peer.id, peer.socket.address, held_bytes);
  peer.drop();
  ++evicted;
}

} // namespace troupe
