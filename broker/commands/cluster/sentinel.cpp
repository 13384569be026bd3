#include "broker/access/redaction.hpp"
#include "broker/commands/cluster/cluster_view.hpp"
#include "broker/commands/cluster/leader_changes.hpp"
#include "broker/commands/families.hpp"
#include "broker/commands/help.hpp"
#include "broker/commands/server_services.hpp"
#include "broker/commands/typed_handler.hpp"
#include "broker/config/replication_options.hpp"

// Each member of a replica group replies as a Sentinel that monitors that group.

namespace troupe {

namespace sentinel_family {
namespace {

using fields = std::vector<std::pair<std::string_view, std::string>>;

std::expected<shard_view, error> get_monitored_shard(const command_context& context,
                                                     const cluster_status_sources& sources) {
  TRY(require_group(context.spec, sources.group));
  return get_own_shard(sources);
}

std::expected<shard_view, error> find_monitored_shard(const command_context& context,
                                                      const cluster_status_sources& sources,
                                                      std::string_view name) {
  shard_view shard = TRY(get_monitored_shard(context, sources));
  if (name != shard.shard)
    return error{"No such master with that name"};
  return shard;
}

/// Nodes do not ping each other, so the ping times come from the node's member key in etcd.
fields describe_node(const options& settings, std::string name, const member_view& node,
                     std::string flags) {
  const std::string silence_ms = std::to_string(node.time_since_listed.count());
  return {{"name", std::move(name)},
          {"ip", node.address.host},
          {"port", std::to_string(node.address.port)},
          {"runid", node.id},
          {"flags", std::move(flags)},
          {"link-pending-commands", "0"},
          {"link-refcount", "1"},
          {"last-ping-sent", node.is_listed ? "0" : silence_ms},
          {"last-ok-ping-reply", silence_ms},
          {"last-ping-reply", silence_ms},
          {"down-after-milliseconds", std::to_string(settings.failover_timeout_ms)}};
}

fields describe_role(const shard_view& shard, const member_view& node) {
  return {{"info-refresh", std::to_string(node.time_since_listed.count())},
          {"role-reported", node.is_leader ? "master" : "slave"},
          {"role-reported-time", std::to_string(shard.epoch_age.count())}};
}

fields describe_leader(const options& settings, const shard_view& shard) {
  fields result = describe_node(settings, shard.shard, *shard.find_leader(),
                                shard.has_live_leader() ? "master" : "master,s_down,o_down");
  result.append_range(describe_role(shard, *shard.find_leader()));
  const std::string others = std::to_string(shard.members.size() - 1);
  result.insert(result.end(), {{"config-epoch", std::to_string(shard.epoch)},
                               {"num-slaves", others},
                               {"num-other-sentinels", others},
                               {"quorum", std::to_string(settings.min_copies)},
                               {"failover-timeout", std::to_string(settings.failover_timeout_ms)},
                               {"parallel-syncs", others}});
  return result;
}

fields describe_replica(const options& settings, const shard_view& shard, const member_view& node) {
  const bool up = is_readable(node);
  const node_address leader = shard.leader.value_or(node_address{"?"});
  fields result = describe_node(settings, node.address.to_string(), node,
                                up ? "slave" : "slave,s_down,disconnected");
  result.append_range(describe_role(shard, node));
  result.insert(result.end(),
                {{"master-link-down-time", std::to_string(up ? 0 : node.time_since_listed.count())},
                 {"master-link-status", up ? "ok" : "err"},
                 {"master-host", leader.host},
                 {"master-port", std::to_string(leader.port)},
                 {"slave-priority", std::to_string(node.in_sync ? node.priority : 0)},
                 {"slave-repl-offset", std::to_string(node.position.value_or(0))},
                 {"replica-announced", "1"}});
  return result;
}

fields describe_sentinel(const options& settings, const client& caller, const shard_view& shard,
                         member_view node) {
  if (caller.socket.is_sentinel)
    node.address.port = node.sentinel_port;
  fields result = describe_node(settings, node.id, node,
                                node.is_listed ? "sentinel" : "sentinel,s_down,disconnected");
  result.insert(result.end(),
                {{"last-hello-message", std::to_string(node.time_since_listed.count())},
                 {"voted-leader", shard.find_leader() != nullptr ? shard.find_leader()->id : "?"},
                 {"voted-leader-epoch", std::to_string(shard.epoch)}});
  return result;
}

void reply_fields(command_context& context, const fields& result) {
  context.reply.begin_map(result.size());
  for (const auto& [name, value] : result) {
    context.reply.write_label(name);
    context.reply.write_label(value);
  }
}

void reply_field_lists(command_context& context, const std::vector<fields>& nodes) {
  context.reply.begin_array(nodes.size());
  for (const fields& node : nodes)
    reply_fields(context, node);
}

std::expected<void, error> get_leader_address(command_context& context,
                                              const cluster_status_sources& sources,
                                              std::string_view name) {
  const shard_view shard = TRY(get_monitored_shard(context, sources));
  if (name != shard.shard || !shard.leader || shard.is_isolated()) {
    context.reply.write_null_array();
    return {};
  }
  context.reply.begin_array(2);
  context.reply.write_label(shard.leader->host);
  context.reply.write_label(std::to_string(shard.leader->port));
  return {};
}

std::expected<void, error> list_leaders(command_context& context,
                                        const cluster_status_sources& sources) {
  const shard_view shard = TRY(get_monitored_shard(context, sources));
  context.reply.begin_array(shard.find_leader() != nullptr ? 1 : 0);
  if (shard.find_leader() != nullptr)
    reply_fields(context, describe_leader(sources.settings, shard));
  return {};
}

std::expected<void, error>
get_leader(command_context& context, const cluster_status_sources& sources, std::string_view name) {
  const shard_view shard = TRY(find_monitored_shard(context, sources, name));
  if (shard.find_leader() == nullptr)
    return error{"the group has no leader yet"};
  reply_fields(context, describe_leader(sources.settings, shard));
  return {};
}

std::expected<void, error> list_replicas(command_context& context,
                                         const cluster_status_sources& sources,
                                         std::string_view name) {
  const shard_view shard = TRY(find_monitored_shard(context, sources, name));
  std::vector<fields> nodes;
  for (const member_view& node : shard.members)
    if (!node.is_leader)
      nodes.push_back(describe_replica(sources.settings, shard, node));
  reply_field_lists(context, nodes);
  return {};
}

std::expected<void, error> list_sentinels(command_context& context, const client& caller,
                                          const cluster_status_sources& sources,
                                          std::string_view name) {
  const shard_view shard = TRY(find_monitored_shard(context, sources, name));
  std::vector<fields> nodes;
  for (const member_view& node : shard.members)
    if (node.id != shard.self && (node.sentinel_port != 0 || !caller.socket.is_sentinel))
      nodes.push_back(describe_sentinel(sources.settings, caller, shard, node));
  reply_field_lists(context, nodes);
  return {};
}

std::expected<void, error> check_quorum(command_context& context,
                                        const cluster_status_sources& sources,
                                        std::string_view name) {
  const shard_view shard = TRY(find_monitored_shard(context, sources, name));
  const options& settings = sources.settings;
  const std::int64_t usable = std::ranges::count_if(shard.members, is_readable);
  if (!shard.is_etcd_reachable || !shard.is_etcd_writable)
    return error{errc::no_quorum, "this node cannot write to etcd, which a failover needs"};
  if (usable < settings.min_copies)
    return error{errc::no_quorum, fmt::format("{} usable Sentinels, and min-copies is {}", usable,
                                              settings.min_copies)};
  context.reply.write_status(fmt::format(
      "OK {} usable Sentinels. Quorum and failover authorization can be reached", usable));
  return {};
}

std::expected<void, error> start_failover(command_context& context, client& caller,
                                          const cluster_status_sources& sources,
                                          replica_group* group, std::string_view name,
                                          arguments rest) {
  TRY(find_monitored_shard(context, sources, name));
  std::optional<node_address> to;
  if (rest.size() == 3 && equals_ignore_case(rest[0], "TO"))
    to = TRY(parse_leader(rest[1], rest[2]));
  if (!rest.empty() && !to)
    return make_syntax_error();
  return request_leadership_transfer(caller, sources.settings, *group, sources.roles.peers(), to);
}

std::expected<void, error> get_node_id(command_context& context,
                                       const cluster_status_sources& sources) {
  context.reply.write_label(TRY(get_monitored_shard(context, sources)).self);
  return {};
}

std::expected<void, error> reject_command(command_context& context) {
  return make_error("{} is not supported: a node monitors the group set by --etcd and --shard",
                    context.spec.name);
}

constexpr command_spec make_unsupported_spec(std::string_view name) {
  return {
      name,          "[argument ...]", flag::admin, {}, "Not supported: options configure a group.",
      reject_command};
}

constexpr auto query_flags = flag::connection;

constexpr command_spec commands[] = {
    // An unknown subcommand, such as CONFIG, may hold a password.
    command_spec{
        "SENTINEL", "subcommand [argument ...]", 0, {}, "Lets clients discover a group's nodes."}
        .with_redaction(redact_from<2>),
    {"SENTINEL GET-MASTER-ADDR-BY-NAME",
     "shard",
     query_flags,
     {},
     "Returns the host and port of the leader.",
     run<get_leader_address>},
    {"SENTINEL MASTERS",
     "",
     query_flags,
     {},
     "Describes the leader, in a list of one.",
     run<list_leaders>},
    {"SENTINEL MASTER", "shard", query_flags, {}, "Describes the leader.", run<get_leader>},
    {"SENTINEL REPLICAS", "shard", query_flags, {}, "Describes the replicas.", run<list_replicas>},
    {"SENTINEL SLAVES",
     "shard",
     query_flags,
     {},
     "The same as SENTINEL REPLICAS.",
     run<list_replicas>},
    {"SENTINEL SENTINELS",
     "shard",
     query_flags,
     {},
     "Describes the other nodes, which also act as Sentinels.",
     run<list_sentinels>},
    {"SENTINEL CKQUORUM",
     "shard",
     query_flags,
     {},
     "Checks that etcd is writable, and that min-copies nodes are alive and in sync.",
     run<check_quorum>},
    {"SENTINEL FAILOVER",
     "shard [TO host port]",
     query_flags | flag::admin | flag::no_multi | flag::long_running,
     {},
     "Transfers leadership, and replies once the new leader serves.",
     run<start_failover>},
    {"SENTINEL MYID", "", query_flags, {}, "Returns this node's id.", run<get_node_id>},
    make_unsupported_spec("SENTINEL MONITOR"),
    make_unsupported_spec("SENTINEL REMOVE"),
    make_unsupported_spec("SENTINEL RESET"),
    make_unsupported_spec("SENTINEL SET").with_redaction(redact_from<2>),
    make_help_command("SENTINEL HELP"),
};

} // namespace
} // namespace sentinel_family

command_list get_sentinel_commands() {
  return sentinel_family::commands;
}

} // namespace troupe
