#include "broker/replication/replication.hpp"

#include "broker/commands/cluster/leader_changes.hpp"
#include "broker/commands/cluster/replication_report.hpp"
#include "broker/commands/families.hpp"
#include "broker/commands/server_services.hpp"
#include "broker/commands/typed_handler.hpp"
#include "broker/failover/replica_group.hpp"

namespace troupe {

namespace replication_family {
namespace {

constexpr std::chrono::milliseconds default_transfer_timeout{5000};
constexpr std::chrono::milliseconds max_transfer_timeout = std::chrono::hours{24};

std::expected<void, error> wait_for_goal(command_context& context, client& caller,
                                         replication& roles, replication_waiters::goal requested,
                                         std::string_view timeout) {
  const auto milliseconds = to_integer(timeout);
  if (!milliseconds)
    return error{"timeout is not an integer or out of range"};
  if (*milliseconds < 0)
    return error{"timeout is negative"};
  const std::optional<instant> deadline =
      TRY(get_deadline_after(context, static_cast<double>(*milliseconds)));
  requested.position = caller.awaited_position;
  const bool is_nested = caller.last_command != &context.spec;
  if (is_nested || roles.waits().is_reached(requested))
    roles.waits().write_reply(requested, context.reply);
  else
    roles.wait_for_replicas(requested, caller.defer_reply(), deadline);
  return {};
}

std::expected<void, error> wait_for_replication(command_context& context, client& caller,
                                                replication& roles, std::int64_t replicas,
                                                std::string_view timeout) {
  if (!roles.is_leader())
    return error{"WAIT cannot be used with replica instances. Please also note that since Redis "
                 "4.0 if a replica is configured to be writable (which is not the default) writes "
                 "to replicas are just local and are not propagated."};
  return wait_for_goal(context, caller, roles, {.replicas = replicas}, timeout);
}

std::expected<void, error> wait_for_syncs(command_context& context, client& caller,
                                          replication& roles, const options& settings,
                                          std::int64_t local, std::string_view replicas,
                                          std::string_view timeout) {
  if (local != 0 && local != 1)
    return error{"value is out of range, value must between 0 and 1"};
  const replication_waiters::goal requested{
      .replicas = TRY(parse_at_least(0, replicas, "value is out of range, must be positive")),
      .synced = true,
      .local = local == 1};
  if (!roles.is_leader())
    return error{"WAITAOF cannot be used with replica instances. Please also note that writes to "
                 "replicas are just local and are not propagated."};
  if (requested.local && !settings.keep_log)
    return error{"WAITAOF cannot be used when numlocal is set but appendonly is disabled."};
  return wait_for_goal(context, caller, roles, requested, timeout);
}

std::expected<void, error> set_leader(command_context& context, replication& roles,
                                      const options& settings, server_control& control,
                                      std::string_view host, std::string_view port) {
  const std::optional<node_address> leader = TRY(parse_leader(host, port));
  if (leader && leader == settings.replica_of) {
    context.reply.write_status("OK Already connected to specified master");
    return {};
  }
  TRY(roles.set_leader(leader));
  options changed = settings;
  changed.replica_of = leader;
  control.reconfigure(std::move(changed));
  context.reply.write_ok();
  return {};
}

void get_role(command_context& context, const client& caller,
              const cluster_status_sources& sources) {
  if (!caller.socket.is_sentinel)
    return write_role(sources, context.reply);
  context.reply.begin_array(2);
  context.reply.write_label("sentinel");
  context.reply.begin_array(1);
  context.reply.write_label(sources.settings.shard);
}

std::expected<void, error> start_failover(command_context& context, client& caller,
                                          replica_group* group, arguments rest) {
  TRY(require_group(context.spec, group));
  option_reader options{rest};
  if (rest.size() == 1 &&
      (equals_ignore_case(rest[0], "ABORT") || equals_ignore_case(rest[0], "TAKEOVER"))) {
    TRY(options.take_option("ABORT") ? group->get_service()->abort_transfer()
                                     : group->force_takeover());
    context.reply.write_ok();
    return {};
  }
  std::optional<node_address> to;
  std::chrono::milliseconds timeout = default_transfer_timeout;
  while (!options.is_done()) {
    if (!to && options.take_option("TO", 2)) {
      const std::string_view host = options.take_argument();
      if (!(to = TRY(parse_leader(host, options.take_argument()))))
        return make_syntax_error();
    } else if (options.take_option("TIMEOUT", 1)) {
      timeout = std::chrono::milliseconds{TRY(
          parse_at_least(1, options.take_argument(), "FAILOVER timeout must be greater than 0"))};
    } else if (options.take_option("FORCE")) {
      return error{"FAILOVER FORCE is not supported, since it would lose acknowledged writes"};
    } else {
      return make_syntax_error();
    }
  }
  TRY(group->transfer_leadership(to, std::min(timeout, max_transfer_timeout)));
  group->get_service()->set_transfer_caller(caller.defer_reply(), caller.id);
  return {};
}

std::expected<void, error> add_replica(command_context& context, client& caller, replication& roles,
                                       arguments rest) {
  TRY(roles.add_replica(caller, TRY(parse_follow_request(rest))));
  context.reply.write_ok();
  return {};
}

std::expected<void, error> record_ack(command_context& /*context*/, const client& caller,
                                      replication& roles, arguments rest) {
  return roles.on_ack(caller, TRY(parse_progress(rest)));
}

std::expected<void, error> reply_to_probe(command_context& context, replica_group* group,
                                          arguments rest) {
  TRY(require_group(context.spec, group));
  if (rest.size() == 2)
    group->on_leader_busy(node_id{rest[0]}, TRY(parse_integer(rest[1])));
  else if (!rest.empty())
    return make_syntax_error();
  context.reply.write_status(encode(TRY(group->make_report())));
  return {};
}

constexpr auto wait_flags = flag::connection | flag::blocking;
constexpr auto admin_flags = flag::connection | flag::admin | flag::no_multi;

constexpr command_spec commands[] = {
    command_spec{
        "WAIT",
        "numreplicas timeout",
        wait_flags | flag::allow_in_script | flag::long_running,
        {},
        "Waits until numreplicas replicas have applied this connection's writes, and counts them.",
        run<wait_for_replication>}
        .with_categories(category::connection, category::keyspace),
    command_spec{
        "WAITAOF",
        "numlocal numreplicas timeout",
        wait_flags | flag::allow_in_script | flag::long_running,
        {},
        "Waits until this connection's writes are synced here and on numreplicas replicas.",
        run<wait_for_syncs>}
        .with_categories(category::connection, category::keyspace),
    {"REPLICAOF",
     "<host port|NO ONE>",
     admin_flags | flag::needs_data,
     {},
     "Replaces this server's data with a leader's and follows it, or makes this server the leader.",
     run<set_leader>},
    {"SLAVEOF",
     "<host port|NO ONE>",
     admin_flags | flag::needs_data,
     {},
     "The same as REPLICAOF.",
     run<set_leader>},
    command_spec{"ROLE",
                 "",
                 flag::connection | flag::fast,
                 {},
                 "Returns this server's role, its log position and those of its replicas.",
                 run<get_role>}
        .with_categories(category::admin | category::dangerous),
    {"FAILOVER",
     "[TO host port] [TIMEOUT milliseconds] [ABORT] [TAKEOVER]",
     admin_flags | flag::needs_data | flag::long_running,
     {},
     "Transfers leadership of a group to a replica, and replies once that one serves.",
     run<start_failover>},
    {"REPL.FOLLOW",
     "host port format databases origin term position guarded "
     "[node leader epoch [term-epoch state-version]]",
     admin_flags | flag::internal,
     {},
     "Between servers: turns this connection into a replica's link.",
     run<add_replica>},
    {"REPL.ACK",
     "applied synced stamp echo events",
     admin_flags | flag::fast | flag::internal,
     {},
     "Between servers: reports a replica's log positions. It has no reply.",
     run<record_ack>},
    {"REPL.PROBE",
     "[busy-leader epoch]",
     admin_flags | flag::fast | flag::internal,
     {},
     "Between servers: reports this node's state for an election.",
     run<reply_to_probe>},
};

} // namespace
} // namespace replication_family

command_list get_replication_commands() {
  return replication_family::commands;
}

} // namespace troupe
