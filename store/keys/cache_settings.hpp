#pragma once

#include "store/keys/key_event.hpp"

#include <vector>

namespace troupe {

/// The order in which keys are evicted.
enum class eviction_order : std::uint8_t { none, least_recent, least_frequent, random, soonest };

struct eviction_policy {
  static std::expected<eviction_policy, error> parse(std::string_view name);
  std::string_view name() const;
  bool operator==(const eviction_policy&) const = default;

  eviction_order order = eviction_order::none;
  bool only_expiring = false;
};

/// The options about eviction and keyspace events, with their defaults.
struct cache_settings {
  eviction_policy eviction;
  /// Globs. If there are any, only keys that match one are evicted.
  std::vector<std::string> evict_only;
  std::int64_t eviction_samples = 5;
  std::int64_t lfu_log_factor = 10;
  std::int64_t lfu_decay_minutes = 1;
  event_selection events;
};

} // namespace troupe
