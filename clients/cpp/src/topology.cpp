#include "topology.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace troupe::sdk::detail {
namespace {

constexpr std::size_t max_nodes_per_shard = 32;

} // namespace

void topology::update(const hello_reply& hello) {
  is_cluster_ = hello.is_cluster;
  std::map<slot_number, std::string> owners;
  for (const auto& [name, shard] : hello.shards) {
    // Previous nodes are kept, since a partitioned node reports only some of the others.
    std::vector<node_address>& nodes = nodes_by_shard_[name];
    for (node_address& previous_node : std::exchange(nodes, shard.nodes))
      if (nodes.size() < max_nodes_per_shard && !std::ranges::contains(nodes, previous_node))
        nodes.push_back(std::move(previous_node));
    for (const slot_number range_end : shard.range_ends)
      owners[range_end] = name;
  }
  if (hello.map_version > map_version_ && owners.contains(hash_slot_count - 1)) {
    map_version_ = hello.map_version;
    owner_by_range_end_ = std::move(owners);
  }
}

std::span<const node_address> topology::get_nodes(const std::string& shard) const {
  const auto entry = nodes_by_shard_.find(shard);
  return entry == nodes_by_shard_.end() ? std::span<const node_address>{} : entry->second;
}

const std::string& topology::get_slot_owner(slot_number slot) const {
  return owner_by_range_end_.lower_bound(std::min(slot, hash_slot_count - 1))->second;
}

std::vector<std::string> topology::get_slot_owners() const {
  std::set<std::string> names;
  for (const auto& [range_end, name] : owner_by_range_end_)
    names.insert(name);
  return {std::from_range, names};
}

} // namespace troupe::sdk::detail
