#include "broker/commands/cluster/cluster_report.hpp"

#include "broker/commands/cluster/cluster_view.hpp"
#include "broker/replication/replication.hpp"
#include "broker/sharding/sharding.hpp"

namespace troupe {

namespace {

void write_field(reply_sink& out, std::string_view name, std::optional<std::string_view> value) {
  out.write_label(name);
  value ? out.write_label(*value) : out.write_null();
}

void write_number(reply_sink& out, std::string_view name, std::optional<std::uint64_t> value) {
  out.write_label(name);
  value ? out.write_count(*value) : out.write_null();
}

/// Writes the field "slots", and the name and array header of "nodes".
void begin_shard(reply_sink& out, const shard_view& shard) {
  out.write_label("slots");
  out.begin_array(2 * shard.slots.size());
  for (const slot_range& range : shard.slots) {
    out.write_integer(range.first);
    out.write_integer(range.last);
  }
  out.write_label("nodes");
  out.begin_array(shard.members.size());
}

std::string format_node_line(const shard_view& shard, const member_view& member) {
  const bool alive = member.is_up;
  const member_view* leader = member.is_leader ? nullptr : shard.find_leader();
  std::string line = fmt::format("{} {}:{}@0 {}{}{} {} 0 0 {} {}", member.id, member.address.host,
                                 member.address.port, member.id == shard.self ? "myself," : "",
                                 member.is_leader ? "master" : "slave", alive ? "" : ",fail",
                                 leader != nullptr ? leader->id : "-", shard.epoch,
                                 alive ? "connected" : "disconnected");
  if (member.is_leader)
    for (const auto& [first, last] : shard.slots)
      line += first == last ? fmt::format(" {}", first) : fmt::format(" {}-{}", first, last);
  return line;
}

std::optional<std::string> find_cluster_problem(const sharding* cluster,
                                                std::span<const shard_view> shards) {
  for (const shard_view& shard : shards)
    if (!shard.is_serving && (!shard.slots.empty() || !shard.self.empty() || cluster == nullptr))
      return fmt::format("shard '{}' has no working leader{}", shard.shard,
                         shard.is_etcd_outdated
                             ? ", because etcd holds an outdated state; see FAILOVER TAKEOVER"
                             : "");
  if (cluster == nullptr)
    return std::nullopt;
  if (cluster->registry.slots().empty())
    return cluster->registry.last_error().empty() ? "the slots are not laid out yet"
                                                  : "etcd: " + cluster->registry.last_error();
  if (cluster->get_unowned_key_count() > 0)
    return fmt::format("this node holds {} keys of other slots or databases",
                       cluster->get_unowned_key_count());
  return std::nullopt;
}

} // namespace

void write_slots(const cluster_status_sources& sources, reply_sink& out) {
  const std::vector<shard_view> shards = list_known_shards(sources);
  std::map<slot_number, std::pair<slot_number, const shard_view*>> served;
  for (const shard_view& shard : shards)
    if (shard.find_leader() != nullptr)
      for (const auto& [first, last] : shard.slots)
        served[first] = {last, &shard};
  out.begin_array(served.size());
  for (const auto& [first, rest] : served) {
    std::vector<member_view> nodes = rest.second->members;
    std::erase_if(nodes, [](const auto& node) { return !node.is_leader && !is_readable(node); });
    out.begin_array(2 + nodes.size());
    out.write_integer(first);
    out.write_integer(rest.first);
    for (const member_view& node : nodes) {
      out.begin_array(4);
      out.write_label(node.address.host);
      out.write_integer(node.address.port);
      out.write_label(node.id);
      out.begin_map(0);
    }
  }
}

void write_shards(const cluster_status_sources& sources, reply_sink& out) {
  const std::vector<shard_view> shards = list_known_shards(sources);
  out.begin_array(shards.size());
  for (const shard_view& shard : shards) {
    out.begin_map(2);
    begin_shard(out, shard);
    for (const member_view& node : shard.members) {
      out.begin_map(7);
      write_field(out, "id", node.id);
      write_number(out, sources.settings.tls_replication ? "tls-port" : "port", node.address.port);
      write_field(out, "ip", node.address.host);
      write_field(out, "endpoint", node.address.host);
      write_field(out, "role", node.is_leader ? "master" : "replica");
      write_number(out, "replication-offset", node.position.value_or(0));
      write_field(out, "health", !node.is_up ? "failed" : node.in_sync ? "online" : "loading");
    }
  }
}

void write_nodes(const cluster_status_sources& sources, reply_sink& out) {
  std::string lines;
  for (const shard_view& shard : list_known_shards(sources))
    for (const member_view& member : shard.members)
      lines += format_node_line(shard, member) + '\n';
  out.write_text(lines);
}

std::expected<void, error> write_replicas(const cluster_status_sources& sources,
                                          std::string_view leader_id, reply_sink& out) {
  for (const shard_view& shard : list_known_shards(sources)) {
    const auto named = std::ranges::find(shard.members, leader_id, &member_view::id);
    if (named == shard.members.end())
      continue;
    if (!named->is_leader)
      return error{"The specified node is not a master"};
    out.begin_array(shard.members.size() - 1);
    for (const member_view& member : std::span{shard.members}.subspan(1))
      out.write_label(format_node_line(shard, member));
    return {};
  }
  return make_error("Unknown node {}", leader_id.substr(0, 128));
}

void write_cluster_info(const cluster_status_sources& sources, reply_sink& out) {
  const sharding& cluster = *sources.cluster;
  std::size_t served = 0;
  std::size_t failing = 0;
  std::size_t nodes = 0;
  std::size_t owners = 0;
  std::uint64_t highest_epoch = 0;
  for (const shard_view& shard : list_known_shards(sources)) {
    for (const slot_range& range : shard.slots)
      (shard.has_live_leader() ? served : failing) += range.size();
    nodes += shard.members.size();
    owners += shard.slots.empty() ? 0 : 1;
    highest_epoch = std::max(highest_epoch, shard.epoch);
  }
  // Clients stop using a node that reports "fail", and the other shards keep serving if one is
  // down.
  const shard_view own = get_own_shard(sources);
  std::string lines =
      fmt::format("cluster_state:{}\r\n", served > 0 && !own.is_isolated() ? "ok" : "fail");
  for (const auto& [name, value] : std::initializer_list<std::pair<const char*, std::uint64_t>>{
           {"slots_assigned", served + failing},
           {"slots_ok", served},
           {"slots_pfail", 0},
           {"slots_fail", failing},
           {"known_nodes", nodes},
           {"size", owners},
           {"current_epoch", highest_epoch},
           {"my_epoch", own.epoch},
           {"map_version", cluster.registry.slots().version()},
           {"stray_keys", cluster.get_unowned_key_count()},
           {"stats_messages_sent", cluster.bus.counts.sent},
           {"stats_messages_received", cluster.bus.counts.received},
           {"stats_messages_dropped", cluster.bus.counts.dropped}})
    lines += fmt::format("cluster_{}:{}\r\n", name, value);
  out.write_text(lines);
}

void write_cluster_status(const cluster_status_sources& sources, reply_sink& out) {
  const sharding* cluster = sources.cluster;
  const shard_view own = get_own_shard(sources);
  const std::vector<shard_view> shards = list_known_shards(sources, true);
  const std::optional<std::string> problem = find_cluster_problem(cluster, shards);
  std::optional<std::string> warning;
  for (const shard_view& shard : shards)
    if (!warning)
      warning = shard.describe_degradation();
  out.begin_map(8);
  write_field(out, "mode", cluster != nullptr ? "cluster" : "group");
  write_field(out, "state", problem ? "fail" : warning ? "degraded" : "ok");
  write_field(out, "problem", problem);
  write_field(out, "warning", warning);
  write_number(out, "map_version", cluster != nullptr ? cluster->registry.slots().version() : 0);
  write_field(out, "etcd", own.get_etcd_status());
  write_field(out, "self", own.self);
  out.write_label("shards");
  out.begin_array(shards.size());
  for (const shard_view& shard : shards) {
    out.begin_map(5);
    write_field(out, "name", shard.shard);
    write_number(out, "epoch", shard.epoch);
    write_field(out, "leader",
                shard.leader ? std::optional{shard.leader->to_string()} : std::nullopt);
    begin_shard(out, shard);
    for (const member_view& node : shard.members) {
      out.begin_map(9);
      write_field(out, "id", node.id);
      write_field(out, "host", node.address.host);
      write_number(out, "port", node.address.port);
      write_field(out, "role", node.is_leader ? "leader" : "replica");
      write_number(out, "in_sync", node.in_sync ? 1 : 0);
      write_number(out, "listed", node.is_listed ? 1 : 0);
      write_number(out, "up", node.is_up ? 1 : 0);
      write_number(out, "position", node.position);
      write_number(out, "lag", node.lag);
    }
  }
}

} // namespace troupe
