#pragma once

#include "actors/runtime/timer_queue.hpp"

namespace troupe {

class client;
class client_registry;
class keyspace_directory;
struct options;

/// What `maxmemory-clients` allows while `used_bytes` are in use; `INT64_MAX` if
/// there is no limit.
std::int64_t get_client_memory_limit(const options& settings, std::int64_t used_bytes);

/// Keeps the memory of all clients together within `maxmemory-clients`, by closing those that hold
/// the most.
class client_eviction {
public:
  static constexpr std::chrono::milliseconds interval{100};

  client_eviction(const options& settings, keyspace_directory& keyspace, client_registry& clients)
      : settings_(settings), keyspace_(keyspace), clients_(clients),
        ticker_([this] { enforce(); }) {}

  /// Checks now, and again at each interval for as long as there is a limit.
  void enforce();
  void evict(client& peer, std::size_t held_bytes);

  /// As of the last check. It also bounds a single reply, which could exhaust memory between
  /// checks.
  std::size_t get_limit_bytes() const { return limit_bytes_; }
  /// Of one request, whose argument list can be many times the size of its bytes.
  std::size_t get_max_argument_count() const { return max_argument_count_; }

  std::uint64_t evicted = 0;

private:
  const options& settings_;
  keyspace_directory& keyspace_;
  client_registry& clients_;
  callback_timer ticker_;
  std::size_t limit_bytes_ = SIZE_MAX;
  std::size_t max_argument_count_ = SIZE_MAX;
};

} // namespace troupe
