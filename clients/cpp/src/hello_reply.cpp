#include "hello_reply.hpp"

namespace troupe::sdk::detail {

hello_reply::hello_reply(const value& reply) : is_leader(reply.at("role").string() == "master") {
  const value* cluster = reply.find("cluster");
  if (cluster == nullptr)
    return;
  is_cluster = cluster->at("mode").string() == "cluster";
  map_version = cluster->at("map_version").integer();
  for (const value& fields : cluster->at("shards").items()) {
    const std::string& name = fields.at("name").string();
    shard_info& shard = shards[name];
    shard.epoch = fields.at("epoch").integer();
    const std::vector<value>& range_bounds = fields.at("slots").items();
    for (std::size_t index = 1; index < range_bounds.size(); index += 2)
      shard.range_ends.push_back(range_bounds[index].integer());
    for (const value& node : fields.at("nodes").items()) {
      shard.nodes.insert(
          node.at("role").string() == "leader" ? shard.nodes.begin() : shard.nodes.end(),
          {node.at("host").string(), static_cast<std::uint16_t>(node.at("port").integer())});
      if (node.at("id") == cluster->at("self"))
        own_shard = name;
    }
  }
}

std::int64_t hello_reply::get_epoch(const std::string& shard) const {
  const auto entry = shards.find(shard);
  return entry == shards.end() ? 0 : entry->second.epoch;
}

} // namespace troupe::sdk::detail
