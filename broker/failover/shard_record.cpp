#include "broker/failover/shard_record.hpp"

#include <absl/strings/escaping.h>
#include <nlohmann/json.hpp>

namespace troupe {

using nlohmann::json;

namespace {

constexpr std::string_view state_key = "state";
constexpr std::string_view members_prefix = "members/";
constexpr std::string_view roster_prefix = "nodes/";

std::string get_shards_prefix(const replication_options& settings) {
  return get_cluster_prefix(settings) + "shards/";
}

json make_address_object(const node_address& address) {
  return {{"host", address.host}, {"port", address.port}};
}

std::string require_valid_name(std::string name) {
  if (!is_host_name(name))
    throw std::invalid_argument{fmt::format("invalid host name or node id '{}'", name)};
  return name;
}

node_address parse_address_object(const json& value) {
  return {require_valid_name(value.at("host")), value.at("port")};
}

void add_shard_entry(shard_record& record, std::string_view name, const etcd_entry& entry) {
  const json value = json::parse(entry.value);
  if (name != state_key) {
    auto& nodes = name.starts_with(members_prefix) ? record.members : record.roster;
    nodes[require_valid_name(std::string{name.substr(name.find('/') + 1)})] = {
        parse_address_object(value), value.value("priority", default_priority),
        value.value("sentinel_port", std::uint16_t{0})};
    return;
  }
  record.state = {entry.revision, value.at("epoch"), require_valid_name(value.at("leader"))};
  for (const json& id : value.at("in_sync"))
    record.state.in_sync.insert(require_valid_name(id));
  record.state.version = value.value("version", std::uint64_t{0});
  record.leader_address = parse_address_object(value);
}

} // namespace

bool shard_record::is_replaced(const node_id& id) const {
  return !members.contains(id) && !state.in_sync.contains(id) &&
         std::ranges::any_of(members, [&address = roster.at(id).address](const auto& member) {
           return member.second.address == address;
         });
}

std::map<node_id, node_record> shard_record::get_known_nodes() const {
  std::map<node_id, node_record> nodes = members;
  for (const auto& [id, node] : roster)
    if (!is_replaced(id))
      nodes.try_emplace(id, node);
  if (state.revision != 0)
    nodes.try_emplace(state.leader, node_record{leader_address});
  return nodes;
}

std::string get_cluster_prefix(const replication_options& settings) {
  return settings.etcd_prefix + (settings.etcd_prefix.ends_with('/') ? "" : "/");
}

std::string get_shard_prefix(const replication_options& settings) {
  return get_shards_prefix(settings) + settings.shard + "/";
}

etcd_entry make_state_entry(const replication_options& settings, const group_state& state,
                            const node_address& leader_address) {
  json value = make_address_object(leader_address);
  value.update({{"epoch", state.epoch},
                {"version", state.version},
                {"leader", state.leader},
                {"in_sync", state.in_sync}});
  return {get_shard_prefix(settings).append(state_key), value.dump(), state.revision};
}

std::string get_member_key(const replication_options& settings, const node_id& id) {
  return get_shard_prefix(settings).append(members_prefix).append(id);
}

std::string get_roster_key(const replication_options& settings, const node_id& id) {
  return get_shard_prefix(settings).append(roster_prefix).append(id);
}

std::string encode(const node_record& node) {
  json value = make_address_object(node.address);
  value.update({{"priority", node.priority}, {"sentinel_port", node.sentinel_port}});
  return value.dump();
}

std::expected<std::map<std::string, shard_record>, error>
parse_shards(const replication_options& settings, std::span<const etcd_entry> entries) {
  const std::string prefix = get_shards_prefix(settings);
  std::map<std::string, shard_record> shards;
  for (const etcd_entry& entry : entries) {
    const std::size_t slash = entry.key.find('/', prefix.size());
    if (!entry.key.starts_with(prefix) || slash == std::string::npos || entry.revision == 0)
      continue;
    const std::string_view name = std::string_view{entry.key}.substr(slash + 1);
    try {
      if (name == state_key || name.starts_with(members_prefix) || name.starts_with(roster_prefix))
        add_shard_entry(shards[entry.key.substr(prefix.size(), slash - prefix.size())], name,
                        entry);
    } catch (const std::exception& exception) {
      return make_error("the key {} cannot be read: {}", absl::CHexEscape(entry.key),
                        absl::CHexEscape(exception.what()));
    }
  }
  return shards;
}

} // namespace troupe
