#include "broker/access/redaction.hpp"
#include "broker/commands/cluster/cluster_report.hpp"
#include "broker/commands/connection/client_names.hpp"
#include "broker/commands/families.hpp"
#include "broker/commands/server/services_dependency.hpp"
#include "broker/commands/typed_handler.hpp"
#include "broker/config/version.hpp"

namespace troupe {

namespace handshake_family {
namespace {

std::expected<void, error> authenticate_client(client& caller, access_control& access,
                                               std::string_view name, std::string_view password) {
  caller.user = TRY(access.authenticate(name, password, caller.describe()));
  caller.authenticated = true;
  return {};
}

std::expected<void, error> handle_auth(command_context& context, client& caller,
                                       access_control& access, arguments rest) {
  if (rest.size() > 2)
    return make_syntax_error();
  if (rest.size() == 1 && !access.default_user()->needs_password())
    return error{"AUTH <password> called without any password configured for the default user. "
                 "Are you sure your configuration is correct?"};
  TRY(authenticate_client(caller, access, rest.size() == 2 ? rest[0] : default_user_name,
                          rest.back()));
  context.reply.write_ok();
  return {};
}

void describe_server(command_context& context, const server_services& services,
                     const client& caller) {
  const auto write_field = [&](std::string_view name, std::string_view value) {
    context.reply.write_label(name);
    context.reply.write_label(value);
  };
  // Native clients discover the topology here, regardless of their ACL permissions.
  const bool includes_topology = caller.is_multiplexed && !services.settings.etcd.empty();
  context.reply.begin_map(7 + (includes_topology ? 1 : 0) + (caller.socket.is_sentinel ? 0 : 1));
  write_field("server", "redis");
  write_field("version", redis_version);
  context.reply.write_label("proto");
  context.reply.write_integer(caller.uses_resp3() ? 3 : 2);
  context.reply.write_label("id");
  context.reply.write_count(caller.id);
  write_field("mode", caller.get_server_mode());
  if (!caller.socket.is_sentinel)
    write_field("role", context.keyspace.context().is_replica ? "replica" : "master");
  context.reply.write_label("modules");
  context.reply.begin_array(0);
  write_field("troupe_version", get_troupe_version());
  if (includes_topology) {
    context.reply.write_label("cluster");
    write_cluster_status(services, context.reply);
  }
}

std::expected<void, error> handle_hello(command_context& context, client& caller,
                                        const server_services& services, arguments rest) {
  option_reader options{rest};
  const auto version =
      options.is_done() ? caller.uses_resp3() ? 3 : 2 : to_integer(options.take_argument());
  if (!version)
    return error{"Protocol version is not an integer or out of range"};
  if (version != 3 && (version != 2 || caller.is_multiplexed))
    return error{errc::no_proto, "unsupported protocol version"};
  arguments credentials;
  std::optional<std::string_view> name;
  while (!options.is_done()) {
    if (options.take_option("AUTH", 2)) {
      credentials = options.rest().first(2);
      options = option_reader{options.rest().subspan(2)};
    } else if (options.take_option("SETNAME", 1)) {
      TRY(check_client_label("Client names", name.emplace(options.take_argument())));
    } else {
      return make_error("Syntax error in HELLO option '{}'",
                        credentials.empty() ? options.take_argument() : redacted_placeholder);
    }
  }
  if (!credentials.empty())
    TRY(authenticate_client(caller, services.access, credentials[0], credentials[1]));
  if (!caller.is_authenticated())
    return error{errc::no_auth,
                 "HELLO must be called with the client already authenticated, otherwise the HELLO "
                 "<proto> AUTH <user> <pass> option can be used to authenticate the client and "
                 "select the RESP protocol version at the same time"};
  if (name)
    caller.name = *name;
  caller.set_resp3(version == 3);
  describe_server(context, services, caller);
  return {};
}

std::expected<void, error> handle_ping(command_context& context, arguments rest) {
  if (rest.size() > 1)
    return make_argument_count_error(context.spec);
  if (context.caller.is_subscribed() && !context.caller.get_client()->uses_resp3()) {
    context.reply.begin_array(2);
    context.reply.write_label("pong");
    context.reply.write_bulk(rest.empty() ? "" : rest[0]);
  } else if (rest.empty()) {
    context.reply.write_status("PONG");
  } else {
    context.reply.write_bulk(rest[0]);
  }
  return {};
}

void echo_message(command_context& context, std::string_view message) {
  context.reply.write_bulk(message);
}

void close_connection(command_context& context, client& caller) {
  context.reply.write_ok();
  caller.close_after_reply();
}

void reset_connection(command_context& context, client& caller, const access_control& access,
                      monitor_feed& monitors, key_tracking& tracking) {
  context.keyspace.remove_session(caller);
  monitors.set_monitoring(caller, false);
  tracking.stop(caller);
  caller.no_evict = caller.no_touch = context.keyspace.context().no_touch = false;
  caller.reads_replicas = false;
  caller.multi.reset();
  caller.db = 0;
  caller.name.clear();
  caller.muted_replies = 0;
  caller.set_resp3(false);
  caller.user = access.default_user();
  caller.authenticated = access.is_open();
  context.reply.write_status("RESET");
}

void redact_hello_credentials(mutable_arguments args) {
  redact_option_values(args, 1, "AUTH", 2);
}

constexpr auto handshake_flags = flag::connection | flag::before_auth | flag::fast;
constexpr auto unrestricted_flags = handshake_flags | flag::while_subscribed | flag::never_queued;

constexpr command_spec commands[] = {
    command_spec{"HELLO",
                 "[protover [AUTH username password] [SETNAME clientname]]",
                 handshake_flags,
                 {},
                 "Chooses RESP2 or RESP3, and describes the server.",
                 run<handle_hello>}
        .with_redaction(redact_hello_credentials),
    command_spec{"AUTH",
                 "[username] password",
                 handshake_flags | flag::idempotent,
                 {},
                 "Authenticates as a user, or as the default user.",
                 run<handle_auth>}
        .with_redaction(redact_from<1>),
    {"PING",
     "[message]",
     flag::while_subscribed | flag::fast | flag::needs_data | flag::idempotent,
     {},
     "Checks that the server answers.",
     run<handle_ping>},
    {"ECHO",
     "message",
     flag::fast | flag::idempotent,
     {},
     "Sends the message back.",
     run<echo_message>},
    {"QUIT",
     "[ignored ...]",
     unrestricted_flags,
     {},
     "Closes the connection once all replies are sent.",
     run<close_connection>},
    {"RESET",
     "",
     unrestricted_flags,
     {},
     "Resets the connection to its initial state.",
     run<reset_connection>},
};

} // namespace
} // namespace handshake_family

command_list get_handshake_commands() {
  return handshake_family::commands;
}

} // namespace troupe
