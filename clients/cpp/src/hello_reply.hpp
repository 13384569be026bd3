#pragma once

#include "hash_slot.hpp"
#include "troupe/client_options.hpp"

#include <map>

namespace troupe::sdk::detail {

/// A node's parsed reply to HELLO.
struct hello_reply {
  struct shard_info {
    std::int64_t epoch = 0;
    /// The leader comes first.
    std::vector<node_address> nodes;
    /// The last slot of each of its ranges.
    std::vector<slot_number> range_ends;
  };

  /// Throws if `reply` is malformed.
  explicit hello_reply(const value& reply);

  bool is_group_member() const { return !shards.empty(); }
  /// Returns 0 for an unknown shard.
  std::int64_t get_epoch(const std::string& shard) const;

  bool is_leader;
  bool is_cluster = false;
  std::string own_shard;
  std::int64_t map_version = 0;
  std::map<std::string, shard_info> shards;
};

} // namespace troupe::sdk::detail
