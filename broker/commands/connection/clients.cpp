#include "broker/commands/connection/client_names.hpp"
#include "broker/commands/families.hpp"
#include "broker/commands/help.hpp"
#include "broker/commands/server_services.hpp"
#include "broker/commands/typed_handler.hpp"
#include "broker/session/client_description.hpp"

#include <functional>

namespace troupe {

namespace clients_family {
namespace {

using client_filter = std::function<bool(const client&)>;

std::expected<client_filter, error> make_type_filter(std::string_view type) {
  if (equals_ignore_case(type, "NORMAL") || equals_ignore_case(type, "PUBSUB"))
    return client_filter{[is_pubsub = equals_ignore_case(type, "PUBSUB")](const client& peer) {
      return peer.is_subscribed() == is_pubsub && !peer.is_replica;
    }};
  if (equals_ignore_case(type, "MASTER") || equals_ignore_case(type, "REPLICA") ||
      equals_ignore_case(type, "SLAVE"))
    return client_filter{[is_replica_type = !equals_ignore_case(type, "MASTER")](
                             const client& peer) { return is_replica_type && peer.is_replica; }};
  return make_error("Unknown client type '{}'", type);
}

std::expected<void, error> list_clients(command_context& context, client_registry& clients,
                                        arguments rest) {
  option_reader options{rest};
  std::string lines;
  if (options.take_option("ID", 1)) {
    for (const std::string_view text : options.rest())
      if (const client* peer = clients.find(TRY(parse_at_least(1, text, "Invalid client ID"))))
        lines += peer->describe() + '\n';
  } else {
    const client_filter filter = options.take_option("TYPE", 1)
                                     ? TRY(make_type_filter(options.take_argument()))
                                     : client_filter{};
    if (!options.is_done())
      return make_syntax_error();
    for (const auto& [id, peer] : clients.all())
      if (!peer.is_dropped() && (!filter || filter(peer)))
        lines += peer.describe() + '\n';
  }
  context.reply.write_text(lines);
  return {};
}

client_filter make_address_filter(std::string_view address,
                                  std::string accepted_socket::* address_field) {
  return [=](const client& peer) {
    return format_client_address(peer, peer.socket.*address_field) == address;
  };
}

std::expected<std::vector<client_filter>, error>
parse_kill_filters(const command_context& context, const access_control& access, arguments rest) {
  std::vector<client_filter> filters;
  bool skip_caller = true;
  for (option_reader options{rest}; !options.is_done();) {
    if (options.take_option("ID", 1)) {
      const std::uint64_t id =
          TRY(parse_at_least(1, options.take_argument(), "client-id should be greater than 0"));
      filters.emplace_back([id](const client& peer) { return peer.id == id; });
    } else if (options.take_option("MAXAGE", 1)) {
      const std::int64_t age =
          TRY(parse_at_least(1, options.take_argument(), "maxage should be greater than 0"));
      filters.emplace_back([&context, age](const client& peer) {
        return get_elapsed_seconds(peer.connected_at, context.keyspace.get_batch_time()) >= age;
      });
    } else if (options.take_option("TYPE", 1)) {
      filters.push_back(TRY(make_type_filter(options.take_argument())));
    } else if (options.take_option("ADDR", 1)) {
      filters.push_back(make_address_filter(options.take_argument(), &accepted_socket::address));
    } else if (options.take_option("LADDR", 1)) {
      filters.push_back(
          make_address_filter(options.take_argument(), &accepted_socket::local_address));
    } else if (options.take_option("USER", 1)) {
      const std::string_view name = options.take_argument();
      const acl_user* user = access.find(name);
      if (user == nullptr)
        return make_error("No such user '{}'", name);
      filters.emplace_back([user](const client& peer) { return peer.user.get() == user; });
    } else if (options.take_option("SKIPME", 1)) {
      skip_caller = options.take_option("YES");
      if (!skip_caller && !options.take_option("NO"))
        return make_syntax_error();
    } else {
      return make_syntax_error();
    }
  }
  if (skip_caller)
    filters.emplace_back([&context](const client& peer) { return &peer != &context.caller; });
  return filters;
}

std::expected<void, error> kill_clients(command_context& context, client_registry& clients,
                                        const access_control& access, arguments rest) {
  const bool old_form = rest.size() == 1;
  const auto filters = old_form
                           ? std::vector{make_address_filter(rest[0], &accepted_socket::address)}
                           : TRY(parse_kill_filters(context, access, rest));
  std::size_t killed_count = 0;
  for (const auto& entry : clients.all()) {
    client* peer = clients.find(entry.first);
    if (peer == nullptr ||
        !std::ranges::all_of(filters, [&](auto& filter) { return filter(*peer); }))
      continue;
    peer == &context.caller ? peer->close_after_reply() : peer->drop();
    ++killed_count;
  }
  if (old_form && killed_count == 0)
    return error{"No such client"};
  old_form ? context.reply.write_ok() : context.reply.write_count(killed_count);
  return {};
}

std::expected<void, error> unblock_client(command_context& context, client_registry& clients,
                                          std::int64_t id, arguments rest) {
  if (rest.size() > 1)
    return make_subcommand_syntax_error(context);
  const bool with_error = !rest.empty() && equals_ignore_case(rest[0], "ERROR");
  if (!rest.empty() && !with_error && !equals_ignore_case(rest[0], "TIMEOUT"))
    return error{"CLIENT UNBLOCK reason should be TIMEOUT or ERROR"};
  client* peer = clients.find(id);
  const error reason{errc::unblocked, "client unblocked via CLIENT UNBLOCK"};
  context.reply.write_integer(peer != nullptr && peer->unblock(with_error ? &reason : nullptr));
  return {};
}

std::expected<void, error> cancel_request(command_context& context, client& caller,
                                          std::int64_t id) {
  if (!context.caller.is_multiplexed)
    return error{"CANCEL is for the native protocol; over RESP, use CLIENT UNBLOCK"};
  context.reply.write_integer(std::in_range<std::uint32_t>(id) && caller.abort_calls(id));
  return {};
}

void get_id(command_context& context, const client& caller) {
  context.reply.write_count(caller.id);
}

void describe_client(command_context& context) {
  context.reply.write_text(context.caller.describe() + '\n');
}

void get_name(command_context& context, const client& caller) {
  const std::string& name = caller.name;
  name.empty() ? context.reply.write_null() : context.reply.write_bulk(name);
}

std::expected<void, error> set_name(command_context& context, client& caller,
                                    std::string_view name) {
  TRY(check_client_label("Client names", name));
  caller.name = name;
  context.reply.write_ok();
  return {};
}

std::expected<void, error> set_library_info(command_context& context, client& caller,
                                            std::string_view attribute, std::string_view value) {
  const bool is_name = equals_ignore_case(attribute, "LIB-NAME");
  if (!is_name && !equals_ignore_case(attribute, "LIB-VER"))
    return make_error("Unrecognized option '{}'", attribute);
  TRY(check_client_label(attribute, value));
  (is_name ? caller.library_name : caller.library_version) = value;
  context.reply.write_ok();
  return {};
}

std::expected<void, error> set_reply_mode(command_context& context, client& caller,
                                          std::string_view mode) {
  std::uint64_t& muted = caller.muted_replies;
  if (equals_ignore_case(mode, "ON"))
    muted = 0;
  else if (equals_ignore_case(mode, "OFF"))
    muted = UINT64_MAX;
  else if (equals_ignore_case(mode, "SKIP"))
    muted = std::max<std::uint64_t>(muted, 2);
  else
    return make_syntax_error();
  context.reply.write_ok();
  return {};
}

std::expected<bool, error> parse_on_off(std::string_view arg) {
  if (!equals_ignore_case(arg, "ON") && !equals_ignore_case(arg, "OFF"))
    return make_syntax_error();
  return equals_ignore_case(arg, "ON");
}

std::expected<void, error> set_no_evict(command_context& context, client& caller,
                                        std::string_view mode) {
  caller.no_evict = TRY(parse_on_off(mode));
  context.reply.write_ok();
  return {};
}

std::expected<void, error> set_no_touch(command_context& context, client& caller,
                                        std::string_view mode) {
  context.keyspace.context().no_touch = caller.no_touch = TRY(parse_on_off(mode));
  context.reply.write_ok();
  return {};
}

std::expected<void, error> pause_clients(command_context& context, client_pause& pause,
                                         std::string_view timeout, arguments rest) {
  constexpr std::int64_t max_timeout_ms = std::int64_t{1} << 42;
  if (rest.size() > 1)
    return make_subcommand_syntax_error(context);
  if (!rest.empty() && !equals_ignore_case(rest[0], "WRITE") && !equals_ignore_case(rest[0], "ALL"))
    return error{"CLIENT PAUSE mode must be WRITE or ALL"};
  const auto ms = to_integer(timeout);
  if (!ms || *ms > max_timeout_ms)
    return error{"timeout is not an integer or out of range"};
  if (*ms < 0)
    return error{"timeout is negative"};
  pause.begin(context.get_precise_time() + std::chrono::milliseconds{*ms},
              rest.empty() || equals_ignore_case(rest[0], "ALL"), context.is_direct());
  context.reply.write_ok();
  return {};
}

void unpause_clients(command_context& context, client_pause& pause) {
  pause.end(context.is_direct());
  context.reply.write_ok();
}

void start_monitoring(command_context& context, client& caller, monitor_feed& monitors) {
  monitors.set_monitoring(caller, true);
  context.reply.write_ok();
}

constexpr auto connection_flags = flag::connection;
constexpr auto admin_flags = flag::connection | flag::admin;

constexpr command_spec commands[] = {
    {"CLIENT",
     "subcommand [argument ...]",
     flag::keeps_caching_choice,
     {},
     "Shows and manages connections."},
    {"CLIENT ID", "", connection_flags, {}, "Gives this connection's id.", run<get_id>},
    {"CLIENT INFO", "", connection_flags, {}, "Describes this connection.", run<describe_client>},
    {"CLIENT GETNAME", "", connection_flags, {}, "Gives this connection's name.", run<get_name>},
    {"CLIENT SETNAME", "name", connection_flags, {}, "Names this connection.", run<set_name>},
    {"CLIENT SETINFO",
     "<LIB-NAME name|LIB-VER version>",
     connection_flags,
     {},
     "Records which library this connection uses.",
     run<set_library_info>},
    {"CLIENT REPLY",
     "<ON|OFF|SKIP>",
     connection_flags | flag::no_multi | flag::resp_only,
     {},
     "Disables replies, permanently or for the next command.",
     run<set_reply_mode>},
    {"CLIENT LIST",
     "[TYPE <NORMAL|MASTER|REPLICA|PUBSUB>|ID id [id ...]]",
     admin_flags,
     {},
     "Describes connections, one to a line.",
     run<list_clients>},
    {"CLIENT KILL",
     "<address|<ID id|TYPE type|USER name|ADDR address|LADDR address|SKIPME <YES|NO>|"
     "MAXAGE seconds> ...>",
     admin_flags,
     {},
     "Closes the connections that pass all the filters.",
     run<kill_clients>},
    {"CLIENT UNBLOCK",
     "id [TIMEOUT|ERROR]",
     admin_flags,
     {},
     "Unblocks another connection.",
     run<unblock_client>},
    {"CLIENT PAUSE",
     "timeout [WRITE|ALL]",
     admin_flags,
     {},
     "Suspends all commands, or only those that may write, for some milliseconds.",
     run<pause_clients>},
    {"CLIENT UNPAUSE", "", admin_flags, {}, "Ends a pause.", run<unpause_clients>},
    {"CLIENT NO-EVICT",
     "<ON|OFF>",
     admin_flags,
     {},
     "Exempts this connection from client eviction.",
     run<set_no_evict>},
    {"CLIENT NO-TOUCH",
     "<ON|OFF>",
     connection_flags,
     {},
     "Stops this connection's commands from updating the access times of keys.",
     run<set_no_touch>},
    make_help_command("CLIENT HELP"),
    {"CANCEL",
     "request-id",
     connection_flags | flag::before_auth | flag::fast,
     {},
     "Cancels a pending request of this native connection.",
     run<cancel_request>},
    command_spec{"MONITOR",
                 "",
                 admin_flags | flag::no_multi,
                 {},
                 "Shows every command that the server runs.",
                 run<start_monitoring>}
        .with_categories(0, category::connection),
};

} // namespace
} // namespace clients_family

command_list get_client_commands() {
  return clients_family::commands;
}

} // namespace troupe
