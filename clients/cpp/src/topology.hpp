#pragma once

#include "hello_reply.hpp"

#include <span>

namespace troupe::sdk::detail {

/// The nodes of each shard and the slot map, accumulated from replies to HELLO.
class topology {
public:
  void update(const hello_reply& hello);

  /// Whether any member of a replica group has answered.
  bool has_group() const { return !nodes_by_shard_.empty(); }
  bool has_slot_map() const { return map_version_ != 0; }
  /// Whether the nodes are in cluster mode but CLUSTER CREATE has not assigned the slots.
  bool has_unassigned_slots() const { return is_cluster_ && !has_slot_map(); }
  /// The last known leader comes first.
  std::span<const node_address> get_nodes(const std::string& shard) const;

  // These require `has_slot_map`.

  const std::string& get_slot_owner(slot_number slot) const;
  std::vector<std::string> get_slot_owners() const;

private:
  std::map<std::string, std::vector<node_address>> nodes_by_shard_;
  std::map<slot_number, std::string> owner_by_range_end_;
  std::int64_t map_version_ = 0;
  bool is_cluster_ = false;
};

} // namespace troupe::sdk::detail
