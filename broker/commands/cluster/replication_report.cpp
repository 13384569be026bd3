#include "broker/commands/cluster/replication_report.hpp"

#include "broker/failover/replica_group.hpp"
#include "broker/replication/replication.hpp"

namespace troupe {

namespace {

using stage = leader_link::stage;

struct field_list : std::vector<std::pair<std::string, std::string>> {
  template <class Value>
  void add(std::string_view name, const Value& value) {
    emplace_back(name, fmt::to_string(value));
  }
};

std::vector<const replica_feed*> list_connected_feeds(const cluster_status_sources& sources) {
  std::vector<const replica_feed*> connected;
  for (const auto& [id, feed] : sources.roles.feeds().all())
    if (feed->find_client() != nullptr)
      connected.push_back(feed.get());
  return connected;
}

std::int64_t get_seconds_since(const cluster_status_sources& sources, instant time) {
  return std::chrono::floor<std::chrono::seconds>(sources.roles.time().now() - time).count();
}

/// A group member has no link during an election.
node_address get_leader_address(const leader_link* link) {
  return link != nullptr ? link->leader().address : node_address{"?"};
}

stage get_link_stage(const leader_link* link) {
  return link != nullptr ? link->get_stage() : stage::waiting;
}

void add_link_fields(const cluster_status_sources& sources, field_list& fields) {
  const leader_link* link = sources.roles.link();
  const stage link_stage = get_link_stage(link);
  const bool syncing = link_stage == stage::receiving || link_stage == stage::loading;
  fields.add("master_host", get_leader_address(link).host);
  fields.add("master_port", get_leader_address(link).port);
  fields.add("master_link_status", link_stage == stage::streaming ? "up" : "down");
  fields.add("master_last_io_seconds_ago",
             link_stage == stage::streaming ? get_seconds_since(sources, link->last_received_at())
                                            : -1);
  fields.add("master_sync_in_progress", syncing ? 1 : 0);
  fields.add("slave_repl_offset", get_last_position(sources));
  if (syncing) {
    fields.add("master_sync_total_bytes", link->snapshot_bytes());
    fields.add("master_sync_read_bytes", link->received_bytes());
  }
  if (link_stage == stage::streaming)
    fields.add("slave_lag_records", count_lag_records(sources));
  else if (link != nullptr)
    fields.add("master_link_down_since_seconds", get_seconds_since(sources, link->down_since()));
  if (link != nullptr && !link->last_error().empty())
    fields.add("master_link_error", link->last_error());
  fields.add("slave_read_only", 1);
}

void add_group_fields(const group_view& view, field_list& fields) {
  fields.add("group_shard", view.shard);
  fields.add("group_node", view.self);
  fields.add("group_epoch", view.epoch);
  fields.add("group_leader", view.leader ? view.leader->to_string() : "");
  fields.add("group_status", view.is_serving ? "up" : "down");
  fields.add("group_etcd_status", view.get_etcd_status());
  fields.add("group_in_sync", std::ranges::count_if(view.members, &member_view::in_sync));
  fields.add("group_nodes_down", view.count_down_nodes());
  fields.add("group_degraded", view.describe_degradation() ? 1 : 0);
  for (std::size_t index = 0; const member_view& member : view.members)
    fields.add(fmt::format("group_member{}", index++),
               fmt::format("id={},ip={},port={},role={},in_sync={:d},listed={:d},lag={},up={:d}",
                           member.id, member.address.host, member.address.port,
                           member.is_leader ? "leader" : "replica", member.in_sync,
                           member.is_listed, member.lag ? std::to_string(*member.lag) : "-1",
                           member.is_up));
}

} // namespace

log_position get_last_position(const cluster_status_sources& sources) {
  const journal* log = sources.keyspace.context().log;
  return log != nullptr ? log->last() : 0;
}

std::uint64_t count_lag_records(const cluster_status_sources& sources) {
  const log_position own = get_last_position(sources);
  return std::max(sources.roles.link()->leader_position(), own) - own;
}

std::vector<std::pair<std::string, std::string>>
replication_fields(const cluster_status_sources& sources) {
  replication& roles = sources.roles;
  field_list fields;
  fields.add("role", roles.is_leader() ? "master" : "slave");
  if (!roles.is_leader())
    add_link_fields(sources, fields);
  const std::vector<const replica_feed*> feeds = list_connected_feeds(sources);
  fields.add("connected_slaves", feeds.size());
  for (std::size_t index = 0; const replica_feed* feed : feeds)
    fields.add(
        fmt::format("slave{}", index++),
        fmt::format("ip={},port={},state={},offset={},lag={}", feed->request.address.host,
                    feed->request.address.port, feed->progress.applied > 0 ? "online" : "send_bulk",
                    feed->progress.applied, get_seconds_since(sources, feed->last_received_at)));
  const replica_group* group = sources.group;
  fields.add("master_failover_state",
             roles.is_transferring_leadership() ? "failover-in-progress" : "no-failover");
  const term last = sources.storage.get_replicated_log().get_terms().last();
  fields.add("master_replid",
             fmt::format("{:016x}{:08x}{:016x}", last.origin, last.epoch, last.id));
  fields.add("master_repl_offset", get_last_position(sources));
  fields.add("repl_backlog_size", sources.settings.backlog_bytes);
  fields.add("repl_backlog_histlen", roles.feeds().get_backlog().bytes());
  fields.add("repl_snapshots_received", sources.storage.get_replacement_count());
  if (group != nullptr) {
    fields.add("group_log_epoch", last.epoch);
    add_group_fields(group->get_view(), fields);
  }
  return fields;
}

void write_role(const cluster_status_sources& sources, reply_sink& reply) {
  if (!sources.roles.is_leader()) {
    constexpr std::array states{"connect", "connecting", "sync", "sync", "connected"};
    const leader_link* link = sources.roles.link();
    reply.begin_array(5);
    reply.write_label("slave");
    reply.write_label(get_leader_address(link).host);
    reply.write_integer(get_leader_address(link).port);
    reply.write_label(states.at(static_cast<std::size_t>(get_link_stage(link))));
    return get_link_stage(link) == stage::streaming ? reply.write_count(get_last_position(sources))
                                                    : reply.write_integer(-1);
  }
  std::vector<const replica_feed*> online = list_connected_feeds(sources);
  std::erase_if(online, [](const replica_feed* feed) { return feed->progress.applied == 0; });
  reply.begin_array(3);
  reply.write_label("master");
  reply.write_count(get_last_position(sources));
  reply.begin_array(online.size());
  for (const replica_feed* feed : online) {
    reply.begin_array(3);
    reply.write_label(feed->request.address.host);
    reply.write_label(std::to_string(feed->request.address.port));
    reply.write_label(std::to_string(feed->progress.applied));
  }
}

} // namespace troupe
