#include "broker/access/key_access.hpp"
#include "broker/commands/cluster/cluster_report.hpp"
#include "broker/commands/cluster/cluster_view.hpp"
#include "broker/commands/cluster/leader_changes.hpp"
#include "broker/commands/families.hpp"
#include "broker/commands/help.hpp"
#include "broker/commands/server_services.hpp"
#include "broker/commands/typed_handler.hpp"
#include "broker/failover/replica_group.hpp"
#include "broker/replication/replication.hpp"
#include "broker/sharding/sharding.hpp"

#include <ranges>

namespace troupe {

namespace cluster_family {
namespace {

/// Like `run`, for a handler that requires cluster mode.
template <auto Handler>
std::expected<void, error> run_in_cluster(command_context& context) {
  if (dependency<sharding*>::get(context) == nullptr)
    return error{"This instance has cluster support disabled"};
  return run<Handler>(context);
}

std::expected<slot_number, error> parse_slot(std::string_view text) {
  const std::int64_t slot = TRY(parse_integer(text));
  if (slot < 0 || std::cmp_greater_equal(slot, slot_count))
    return error{"Invalid slot"};
  return static_cast<slot_number>(slot);
}

template <void (*Write)(const cluster_status_sources&, reply_sink&)>
void reply_report(command_context& context, const cluster_status_sources& sources) {
  Write(sources, context.reply);
}

/// Clients route by the first reply that they receive, so a possibly outdated node returns an
/// error.
template <void (*Write)(const cluster_status_sources&, reply_sink&)>
std::expected<void, error> reply_routes(command_context& context,
                                        const cluster_status_sources& sources) {
  if (get_own_shard(sources).is_isolated())
    return make_isolated_node_error();
  Write(sources, context.reply);
  return {};
}

std::expected<void, error> get_status(command_context& context,
                                      const cluster_status_sources& sources) {
  TRY(require_group(context.spec, sources.group));
  write_cluster_status(sources, context.reply);
  return {};
}

std::expected<void, error> list_replicas(command_context& context,
                                         const cluster_status_sources& sources,
                                         std::string_view leader_id) {
  return write_replicas(sources, leader_id, context.reply);
}

void get_node_id(command_context& context, replica_group* group) {
  context.reply.write_label(group->get_view().self);
}

void get_shard_id(command_context& context, const options& settings) {
  context.reply.write_label(sha1_hex(settings.shard));
}

void get_slot(command_context& context, std::string_view name) {
  context.reply.write_integer(get_key_slot(name));
}

void list_links(command_context& context) {
  context.reply.begin_array(0);
}

/// Keys are not indexed by slot, so this scans all keys until `visit` returns false.
void visit_slot(command_context& context, slot_number slot,
                absl::FunctionRef<bool(std::string_view)> visit) {
  bool should_continue = true;
  std::uint64_t hash = 0;
  do {
    hash = context.db().entries().visit_segment(hash, [&](const entry* stored) {
      if (should_continue && get_key_slot(stored->name()) == slot &&
          !context.db().context().has_expired(*stored) &&
          has_any_key_permission(context, stored->name()))
        should_continue = visit(stored->name());
    });
  } while (hash != 0 && should_continue);
}

std::expected<void, error> count_keys(command_context& context, std::string_view slot) {
  std::size_t count = 0;
  visit_slot(context, TRY(parse_slot(slot)),
             [&](std::string_view /*name*/) { return ++count > 0; });
  context.reply.write_count(count);
  return {};
}

std::expected<void, error> list_keys(command_context& context, std::string_view slot_text,
                                     std::int64_t max_count) {
  auto slot = parse_slot(slot_text);
  if (!slot || max_count < 0)
    return error{"Invalid slot or number of keys"};
  std::vector<std::string_view> names;
  if (max_count > 0)
    visit_slot(context, slot.value(), [&](std::string_view name) {
      names.push_back(name);
      return std::ssize(names) < max_count;
    });
  context.reply.begin_array(names.size());
  for (const std::string_view name : names)
    context.reply.write_bulk(name);
  return {};
}

std::expected<void, error> create_slot_map(command_context& /*context*/, client& caller,
                                           sharding* cluster, arguments shards) {
  if (cluster->layout.is_running())
    return error{"CLUSTER CREATE is already in progress on this node"};
  cluster->layout.start(std::ranges::to<std::vector<std::string>>(shards), caller.defer_reply());
  return {};
}

std::expected<void, error> start_failover(command_context& context, client& caller,
                                          const options& settings, replication& roles,
                                          replica_group* group, arguments rest) {
  if (group->is_leader())
    return error{"You should send CLUSTER FAILOVER to a replica"};
  if (rest.empty())
    return request_leadership_transfer(caller, settings, *group, roles.peers(),
                                       get_announced_address(settings));
  if (equals_ignore_case(rest[0], "FORCE"))
    return error{
        "CLUSTER FAILOVER FORCE is not supported: a group replaces a failed leader itself"};
  if (rest.size() > 1 || !equals_ignore_case(rest[0], "TAKEOVER"))
    return make_syntax_error();
  TRY(group->force_takeover());
  context.reply.write_ok();
  return {};
}

std::expected<void, error> remove_node(command_context& context, client& caller,
                                       replica_group* group, std::string_view name) {
  TRY(require_group(context.spec, group));
  const node_id id = TRY(group->find_removable_node(name));
  group->remove_node(id, [reply = caller.defer_reply()](const std::expected<void, error>& removed) {
    reply.send(removed);
  });
  return {};
}

template <bool Allowed>
void set_replica_reads(command_context& context, client& caller) {
  caller.reads_replicas = Allowed;
  context.reply.write_ok();
}

std::expected<void, error> verify_slots(command_context& /*context*/, client& caller,
                                        sharding* cluster, std::string_view first,
                                        std::string_view last) {
  const slot_range range{TRY(parse_slot(first)), TRY(parse_slot(last))};
  cluster->verify_slot_range(range, caller.defer_reply());
  return {};
}

std::expected<void, error> deliver_messages(command_context& context, channel_actors& channels,
                                            sharding* cluster, arguments messages) {
  if (messages.size() % 2 != 0)
    return make_argument_count_error(context.spec);
  for (std::size_t index = 0; index < messages.size(); index += 2)
    publish_locally(channels, messages[index], messages[index + 1]);
  cluster->bus.counts.received += messages.size() / 2;
  context.reply.write_ok();
  return {};
}

std::expected<void, error> reject_command(command_context& context, arguments /*rest*/) {
  return make_error("{} is not supported: nodes join with --etcd and --shard, and CLUSTER CREATE "
                    "assigns the slots once",
                    context.spec.name);
}

constexpr auto query_flags = flag::connection;
constexpr auto admin_flags = flag::connection | flag::admin | flag::no_multi;

constexpr command_spec make_unsupported_spec(std::string_view name,
                                             std::uint64_t flags = admin_flags) {
  return {name,
          "[argument ...]",
          flags,
          {},
          "Not supported: etcd holds the slot map.",
          run_in_cluster<reject_command>};
}

constexpr command_spec commands[] = {
    {"CLUSTER", "subcommand [argument ...]", 0, {}, "Describes shards and assigns their slots."},
    {"CLUSTER CREATE",
     "shard [shard ...]",
     admin_flags | flag::needs_data | flag::long_running,
     {},
     "Divides the slots evenly among these shards, once.",
     run_in_cluster<create_slot_map>},
    {"CLUSTER STATUS",
     "",
     query_flags,
     {},
     "Describes all shards and nodes. It works in any group.",
     run<get_status>},
    {"CLUSTER FAILOVER",
     "[TAKEOVER]",
     admin_flags | flag::needs_data | flag::long_running,
     {},
     "Transfers leadership to this replica.",
     run_in_cluster<start_failover>},
    {"CLUSTER FORGET",
     "node",
     admin_flags | flag::needs_data,
     {},
     "Removes a node that is down from this node's group, by id or host:port. It works in any "
     "group.",
     run<remove_node>},
    {"CLUSTER SLOTS",
     "",
     query_flags,
     {},
     "Lists the ranges of slots, each with its leader and readable replicas.",
     run_in_cluster<reply_routes<write_slots>>},
    {"CLUSTER SHARDS",
     "",
     query_flags,
     {},
     "Lists the shards, each with its slots and nodes.",
     run_in_cluster<reply_routes<write_shards>>},
    {"CLUSTER NODES",
     "",
     query_flags,
     {},
     "Describes each node in one line.",
     run_in_cluster<reply_report<write_nodes>>},
    command_spec{"CLUSTER REPLICAS",
                 "node-id",
                 query_flags,
                 {},
                 "Describes a leader's replicas in the format of CLUSTER NODES.",
                 run_in_cluster<list_replicas>}
        .with_categories(category::admin | category::dangerous),
    command_spec{"CLUSTER SLAVES",
                 "node-id",
                 query_flags,
                 {},
                 "The same as CLUSTER REPLICAS.",
                 run_in_cluster<list_replicas>}
        .with_categories(category::admin | category::dangerous),
    {"CLUSTER INFO",
     "",
     query_flags,
     {},
     "Counts slots, nodes and published messages.",
     run_in_cluster<reply_report<write_cluster_info>>},
    {"CLUSTER MYID", "", query_flags, {}, "Returns this node's id.", run_in_cluster<get_node_id>},
    {"CLUSTER MYSHARDID",
     "",
     query_flags,
     {},
     "Returns the id of this node's shard.",
     run_in_cluster<get_shard_id>},
    {"CLUSTER KEYSLOT",
     "name",
     query_flags,
     {},
     "Returns the slot of a key.",
     run_in_cluster<get_slot>},
    command_spec{"CLUSTER COUNTKEYSINSLOT",
                 "slot",
                 query_flags | flag::read,
                 {},
                 "Counts this node's keys in a slot, by scanning all keys.",
                 run_in_cluster<count_keys>}
        .with_categories(0, category::read),
    command_spec{"CLUSTER GETKEYSINSLOT",
                 "slot count",
                 query_flags | flag::read,
                 {},
                 "Lists up to count of this node's keys in a slot.",
                 run_in_cluster<list_keys>}
        .with_categories(0, category::read),
    {"CLUSTER LINKS",
     "",
     query_flags,
     {},
     "Returns an empty list, as there is no gossip between nodes.",
     run_in_cluster<list_links>},
    make_unsupported_spec("CLUSTER ADDSLOTS"),
    make_unsupported_spec("CLUSTER ADDSLOTSRANGE"),
    make_unsupported_spec("CLUSTER DELSLOTS"),
    make_unsupported_spec("CLUSTER DELSLOTSRANGE"),
    make_unsupported_spec("CLUSTER FLUSHSLOTS"),
    make_unsupported_spec("CLUSTER SETSLOT"),
    make_unsupported_spec("CLUSTER MEET"),
    make_unsupported_spec("CLUSTER REPLICATE"),
    make_unsupported_spec("CLUSTER RESET"),
    make_help_command("CLUSTER HELP"),
    make_unsupported_spec("ASKING", query_flags | flag::fast).with_categories(category::connection),
    command_spec{"READONLY",
                 "",
                 query_flags | flag::fast,
                 {},
                 "Lets a shard's replica serve this connection's reads.",
                 run_in_cluster<set_replica_reads<true>>}
        .with_categories(category::connection),
    command_spec{"READWRITE",
                 "",
                 query_flags | flag::fast,
                 {},
                 "Redirects this connection's reads to the leader again.",
                 run_in_cluster<set_replica_reads<false>>}
        .with_categories(category::connection),
    {"REPL.SLOTS",
     "first last",
     admin_flags | flag::needs_data | flag::internal,
     {},
     "Between servers: checks that a shard holds no keys outside these slots.",
     run_in_cluster<verify_slots>},
    {"REPL.PUBLISH",
     "channel message [channel message ...]",
     admin_flags | flag::internal,
     {},
     "Between servers: delivers messages to this node's subscribers.",
     run_in_cluster<deliver_messages>},
};

} // namespace
} // namespace cluster_family

command_list get_cluster_commands() {
  return cluster_family::commands;
}

} // namespace troupe
