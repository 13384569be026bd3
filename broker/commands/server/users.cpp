#include "broker/access/command_traits.hpp"
#include "broker/access/redaction.hpp"
#include "broker/commands/families.hpp"
#include "broker/commands/help.hpp"
#include "broker/commands/server_services.hpp"
#include "broker/commands/typed_handler.hpp"
#include "broker/config/text_file.hpp"

#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>
#include <openssl/rand.h>

namespace troupe {

namespace users_family {
namespace {

bool may_keep_subscriptions(const acl_user& user, const session& subscriber,
                            const channel_actors& channels) {
  for (const auto kind : {actor_kind::channel, actor_kind::shard_channel, actor_kind::pattern})
    for (const std::string& name : channels.subscriptions(subscriber, kind))
      if (std::ranges::none_of(user.selectors(), [&](const selector& entry) {
            return entry.allows_channel(name, kind == actor_kind::pattern);
          }))
        return false;
  return true;
}

/// Closes the connections whose user is deleted or may no longer have their subscriptions. The
/// caller gets its reply first.
void close_revoked_clients(const session& caller, client_registry& clients,
                           const access_control& access, const channel_actors& channels) {
  clients.for_each([&](client& peer) {
    if (peer.is_dropped() || peer.user == nullptr || !peer.user->is_restricted())
      return;
    const acl_user& user = *peer.user;
    if (access.find(user.name()) != &user || !may_keep_subscriptions(user, peer, channels))
      &peer == &caller ? peer.close_after_reply() : peer.drop();
  });
}

constexpr std::int64_t default_password_bits = 256;
constexpr std::int64_t max_password_bits = 4096;
constexpr std::int64_t default_log_entries = 10;

void reply_strings(reply_sink& reply, const std::vector<std::string>& strings) {
  reply.begin_array(strings.size());
  for (const std::string& text : strings)
    reply.write_bulk(text);
}

void reply_field(reply_sink& reply, std::string_view name, std::string_view value) {
  reply.write_label(name);
  reply.write_bulk(value);
}

std::expected<void, error> set_user(command_context& context, access_control& access,
                                    client_registry& clients, const channel_actors& channels,
                                    std::string_view name, arguments rules) {
  TRY(access.change_user(name, rules));
  close_revoked_clients(context.caller, clients, access, channels);
  context.reply.write_ok();
  return {};
}

std::expected<void, error> delete_users(command_context& context, access_control& access,
                                        client_registry& clients, const channel_actors& channels,
                                        arguments names) {
  if (std::ranges::count(names, default_user_name) > 0)
    return error{"The 'default' user cannot be removed"};
  std::size_t deleted = 0;
  for (const std::string_view name : names)
    deleted += access.delete_user(name) ? 1 : 0;
  close_revoked_clients(context.caller, clients, access, channels);
  context.reply.write_count(deleted);
  return {};
}

void reply_permissions(reply_sink& reply, const selector& permissions) {
  reply_field(reply, "commands", permissions.commands.describe());
  reply_field(reply, "keys", absl::StrJoin(permissions.keys.describe('~'), " "));
  reply_field(reply, "channels", absl::StrJoin(permissions.channels.describe('&'), " "));
}

void get_user(command_context& context, const access_control& access, std::string_view name) {
  const acl_user* user = access.find(name);
  if (user == nullptr)
    return context.reply.write_null();
  context.reply.begin_map(6);
  context.reply.write_label("flags");
  const auto flags = user->get_flags();
  context.reply.begin_set(flags.size());
  for (const std::string_view flag_name : flags)
    context.reply.write_label(flag_name);
  context.reply.write_label("passwords");
  reply_strings(context.reply, user->get_password_hashes());
  reply_permissions(context.reply, user->selectors().front());
  context.reply.write_label("selectors");
  context.reply.begin_array(user->selectors().size() - 1);
  for (const selector& extra : user->selectors().subspan(1)) {
    context.reply.begin_map(3);
    reply_permissions(context.reply, extra);
  }
}

std::vector<std::string> describe_users(const access_control& access) {
  std::vector<std::string> lines;
  for (const auto& [name, user] : access.users())
    lines.push_back(user->describe());
  return lines;
}

void list_users(command_context& context, const access_control& access) {
  reply_strings(context.reply, describe_users(access));
}

void list_user_names(command_context& context, const access_control& access) {
  context.reply.begin_array(access.users().size());
  for (const auto& [name, user] : access.users())
    context.reply.write_bulk(name);
}

void get_current_user(command_context& context) {
  context.reply.write_bulk(context.caller.user->name());
}

std::expected<void, error> list_category(command_context& context, arguments rest) {
  if (rest.size() > 1)
    return make_subcommand_syntax_error(context);
  std::vector<std::string> names;
  if (rest.empty()) {
    names = {category_names.begin(), category_names.end()};
  } else if (const auto category = find_category(rest[0])) {
    for (const command_entry& spec : context.keyspace.commands().commands())
      if ((spec.categories & *category) != 0)
        names.push_back(get_redis_name(spec));
  } else {
    return make_error("Unknown category '{}'", rest[0].substr(0, 128));
  }
  context.reply.begin_array(names.size());
  for (const std::string& name : names)
    context.reply.write_label(name);
  return {};
}

std::expected<void, error> dry_run_request(command_context& context, const access_control& access,
                                           std::string_view name, arguments request) {
  const acl_user* user = access.find(name);
  if (user == nullptr)
    return make_error("User '{}' not found", name);
  const command_entry* spec = context.keyspace.commands().identify_command(request);
  if (spec == nullptr)
    return make_error("Command '{}' not found", request[0]);
  if (!spec->accepts_argument_count(request.size()))
    return make_arity_error(get_redis_name(*spec));
  const auto denied = user->check(*spec, request);
  denied ? context.reply.write_bulk(describe_denial(*denied, *user, *spec))
         : context.reply.write_ok();
  return {};
}

std::expected<void, error> generate_password(command_context& context, arguments rest) {
  if (rest.size() > 1)
    return make_subcommand_syntax_error(context);
  const std::int64_t bits = rest.empty() ? default_password_bits : TRY(parse_integer(rest[0]));
  if (bits <= 0 || bits > max_password_bits)
    return make_error("ACL GENPASS argument must be the number of bits for the output password, a "
                      "positive number up to {}",
                      max_password_bits);
  std::string bytes((bits + 7) / 8, '\0');
  if (RAND_bytes(reinterpret_cast<unsigned char*>(bytes.data()), std::ssize(bytes)) != 1)
    return error{"cannot generate a password: RAND_bytes failed"};
  context.reply.write_label(absl::BytesToHexString(bytes).substr(0, (bits + 3) / 4));
  return {};
}

void reply_denial(command_context& context, const denial_log::entry& denial_entry) {
  constexpr std::string_view reasons[] = {"auth", "command", "key", "channel"};
  const auto write_count = [&](std::string_view name, std::uint64_t value) {
    context.reply.write_label(name);
    context.reply.write_count(value);
  };
  context.reply.begin_map(10);
  write_count("count", denial_entry.count);
  reply_field(context.reply, "reason", reasons[static_cast<std::size_t>(denial_entry.reason)]);
  reply_field(context.reply, "context", denial_entry.context);
  reply_field(context.reply, "object", denial_entry.object);
  reply_field(context.reply, "username", denial_entry.user_name);
  context.reply.write_label("age-seconds");
  context.reply.write_double(
      std::chrono::duration<double>{context.now() - denial_entry.updated}.count());
  reply_field(context.reply, "client-info", denial_entry.client_info);
  write_count("entry-id", denial_entry.id);
  write_count("timestamp-created",
              context.get_clock().to_wall(denial_entry.created).time_since_epoch().count());
  write_count("timestamp-last-updated",
              context.get_clock().to_wall(denial_entry.updated).time_since_epoch().count());
}

std::expected<void, error> get_denial_log(command_context& context, access_control& access,
                                          arguments rest) {
  if (rest.size() > 1)
    return make_subcommand_syntax_error(context);
  denial_log& log = access.log();
  if (!rest.empty() && equals_ignore_case(rest[0], "RESET")) {
    log.clear();
    context.reply.write_ok();
    return {};
  }
  const std::int64_t requested_count =
      rest.empty() ? default_log_entries : TRY(parse_integer(rest[0]));
  const std::size_t count = std::clamp<std::int64_t>(requested_count, 0, std::ssize(log.entries()));
  context.reply.begin_array(count);
  for (std::size_t index = 0; index < count; ++index)
    reply_denial(context, log.entries()[index]);
  return {};
}

std::expected<std::string, error> get_acl_file(const options& settings) {
  const std::string& path = settings.acl_file;
  if (path.empty())
    return error{"This Redis instance is not configured to use an ACL file. Start it with "
                 "--aclfile, or keep users in the configuration file with CONFIG REWRITE."};
  return path;
}

std::expected<void, error> load_users(command_context& context, const options& settings,
                                      access_control& access, client_registry& clients,
                                      const channel_actors& channels) {
  TRY(get_acl_file(settings));
  if (const auto loaded = access.load(); !loaded)
    return make_error("{}. The users are as they were.", loaded.error().message());
  close_revoked_clients(context.caller, clients, access, channels);
  context.reply.write_ok();
  return {};
}

std::expected<void, error> save_users(command_context& context, const options& settings,
                                      const access_control& access) {
  const std::string path = TRY(get_acl_file(settings));
  if (access.is_open() && !settings.password.empty())
    return error{"the default user has nopass although requirepass is set, and the server would "
                 "not start from such a file. Give it a password, or clear requirepass."};
  TRY(text_file{describe_users(access)}.write(path));
  context.reply.write_ok();
  return {};
}

constexpr auto connection_flags = flag::connection;
constexpr auto admin_flags = flag::connection | flag::admin;

constexpr command_spec commands[] = {
    {"ACL", "subcommand [argument ...]", 0, {}, "Manages users and their permissions."},
    command_spec{"ACL SETUSER",
                 "username [rule ...]",
                 admin_flags,
                 {},
                 "Creates or changes a user, applying all of the rules or none.",
                 run<set_user>}
        .with_redaction(redact_from<2>),
    {"ACL DELUSER",
     "username [username ...]",
     admin_flags,
     {},
     "Deletes users, and closes their connections.",
     run<delete_users>},
    {"ACL GETUSER",
     "username",
     admin_flags,
     {},
     "Shows a user's flags, password hashes and permissions.",
     run<get_user>},
    {"ACL LIST",
     "",
     admin_flags,
     {},
     "Shows every user as a line of an ACL file.",
     run<list_users>},
    {"ACL USERS", "", admin_flags, {}, "Names the users.", run<list_user_names>},
    {"ACL WHOAMI",
     "",
     connection_flags,
     {},
     "Names this connection's user.",
     run<get_current_user>},
    {"ACL CAT",
     "[category]",
     connection_flags,
     {},
     "Names the categories, or the commands in one.",
     run<list_category>},
    command_spec{"ACL DRYRUN",
                 "username command [argument ...]",
                 admin_flags,
                 {},
                 "Tells whether a user may run a request, without running it.",
                 run<dry_run_request>}
        .with_wrapped_request(3),
    {"ACL GENPASS",
     "[bits]",
     connection_flags,
     {},
     "Generates a random password, of 256 bits by default.",
     run<generate_password>},
    {"ACL LOG",
     "[count|RESET]",
     admin_flags,
     {},
     "Shows or clears the latest denials.",
     run<get_denial_log>},
    {"ACL LOAD",
     "",
     admin_flags,
     {},
     "Replaces all users with those of the ACL file, or none.",
     run<load_users>},
    {"ACL SAVE", "", admin_flags, {}, "Writes all users to the ACL file.", run<save_users>},
    make_help_command("ACL HELP"),
};

} // namespace
} // namespace users_family

command_list get_user_commands() {
  return users_family::commands;
}

} // namespace troupe
