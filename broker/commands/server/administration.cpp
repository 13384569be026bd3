#include "broker/access/redaction.hpp"
#include "broker/commands/families.hpp"
#include "broker/commands/help.hpp"
#include "broker/commands/server/config_rewrite.hpp"
#include "broker/commands/server_services.hpp"
#include "broker/commands/typed_handler.hpp"
#include "broker/config/redis_directives.hpp"

#include <absl/strings/ascii.h>

#include <map>
#include <set>

namespace troupe {

namespace administration_family {
namespace {

std::expected<void, error> get_options(command_context& context, const options& settings,
                                       arguments patterns) {
  std::map<std::string_view, std::string> found;
  for (const std::string_view text : patterns) {
    const std::string lowercase_text = absl::AsciiStrToLower(std::string{text});
    const glob pattern = TRY(glob::compile(lowercase_text));
    for (const option& candidate : get_all_options())
      for (const std::string_view name : {candidate.name, candidate.alias})
        if (!name.empty() && pattern.matches(name))
          found[name] = candidate.value.get(settings);
    for (const redis_directive& candidate : get_all_redis_directives())
      if (candidate.policy == redis_directive::kind::fixed
              ? pattern.matches(candidate.name)
              : candidate.is_no_op() && candidate.name == lowercase_text)
        found[candidate.name] = candidate.get(settings);
  }
  context.reply.begin_map(found.size());
  for (const auto& [name, value] : found) {
    context.reply.write_label(name);
    context.reply.write_bulk(value);
  }
  return {};
}

error make_config_set_error(std::string_view name, std::string_view reason) {
  return make_error("CONFIG SET failed (possibly related to argument '{}') - {}", name, reason);
}

/// Changes one option of a running server, and returns its canonical name.
std::expected<std::string_view, error> set_runtime_option(options& settings, std::string_view name,
                                                          std::string_view value) {
  const option* declared = find_option(name);
  const redis_directive* directive = find_redis_directive(name);
  if (declared == nullptr && directive == nullptr)
    return make_error("Unknown option or number of arguments for CONFIG SET - '{}'", name);
  if (declared != nullptr ? declared->settable == option::phase::at_startup &&
                                declared->value.get(settings) != value
                          : directive->policy == redis_directive::kind::no_op_at_startup)
    return make_config_set_error(name, "can't set immutable config");
  if (const auto result = declared != nullptr ? declared->value.set(settings, value)
                                              : directive->set(settings, value);
      !result)
    return make_config_set_error(name, result.error().message());
  return declared != nullptr ? declared->name : directive->name;
}

std::expected<void, error> set_options(command_context& context, const options& settings,
                                       access_control& access, listener& acceptors,
                                       server_control& control, arguments pairs) {
  if (pairs.size() % 2 != 0)
    return make_syntax_error();
  options changed = settings;
  std::set<std::string_view> names;
  for (std::size_t index = 0; index < pairs.size(); index += 2)
    if (!names.insert(TRY(set_runtime_option(changed, pairs[index], pairs[index + 1]))).second)
      return make_config_set_error(pairs[index], "duplicate parameter");

  acl_user& default_user = *access.default_user();
  acl_user changed_user = default_user;
  if (names.contains("requirepass"))
    changed_user.set_password(changed.password);
  if (const auto safe = check_safety(changed, changed_user.is_open()); !safe) {
    const std::string& reason = safe.error().message();
    const auto failed_option =
        std::ranges::find_if(names, [&](auto name) { return reason.contains(name); });
    return make_config_set_error(failed_option != names.end() ? *failed_option : pairs[0], reason);
  }

  const auto tls_option =
      std::ranges::find_if(names, [](auto name) { return name.starts_with("tls-"); });
  if (const auto reconfigured = acceptors.reconfigure(changed, tls_option != names.end());
      !reconfigured)
    return make_config_set_error(tls_option != names.end() ? *tls_option : "port",
                                 reconfigured.error().message());
  default_user = std::move(changed_user);
  control.reconfigure(std::move(changed));
  context.reply.write_ok();
  return {};
}

std::expected<void, error> rewrite_config_file(command_context& context, const options& settings,
                                               const access_control& access) {
  if (settings.config_file.empty())
    return error{"The server is running without a config file"};
  if (const auto written = rewrite_configuration(settings, access.users()); !written)
    return make_error("Rewriting config file: {}", written.error().message());
  context.reply.write_ok();
  return {};
}

void reset_statistics(command_context& context, client_registry& clients, access_control& access,
                      std::deque<io_thread>& io_threads) {
  context.keyspace.stats().clear();
  context.keyspace.context().garbage.freed_in_slices = 0;
  clients.counts = {};
  access.log().counts = {};
  clients.eviction.evicted = 0;
  for (io_thread& io : io_threads)
    io.bytes_read = io.bytes_written = 0;
  context.reply.write_ok();
}

void get_time(command_context& context) {
  const std::int64_t microseconds =
      context.get_clock().to_wall(context.get_precise_time()).time_since_epoch().count();
  context.reply.begin_array(2);
  context.reply.write_bulk(number_text{microseconds / 1'000'000});
  context.reply.write_bulk(number_text{microseconds % 1'000'000});
}

void redact_secret_options(mutable_arguments args) {
  for (std::size_t index = 2; index < args.size(); ++index)
    if (is_secret_option(args[index]))
      redact_range(args, index + 1, 1);
}

constexpr auto admin_flags = flag::connection | flag::admin;

constexpr command_spec commands[] = {
    {"CONFIG", "subcommand [argument ...]", 0, {}, "Reads and changes options."},
    {"CONFIG GET",
     "pattern [pattern ...]",
     admin_flags,
     {},
     "Reads the options that match globs.",
     run<get_options>},
    command_spec{"CONFIG SET",
                 "name value [name value ...]",
                 admin_flags,
                 {},
                 "Changes options, all or none.",
                 run<set_options>}
        .with_redaction(redact_secret_options),
    {"CONFIG REWRITE",
     "",
     admin_flags,
     {},
     "Writes the present options and users into the configuration file.",
     run<rewrite_config_file>},
    {"CONFIG RESETSTAT",
     "",
     admin_flags,
     {},
     "Sets INFO's counters to zero.",
     run<reset_statistics>},
    make_help_command("CONFIG HELP"),
    {"TIME",
     "",
     flag::fast | flag::idempotent,
     {},
     "Gives the server's clock in seconds and microseconds.",
     run<get_time>},
};

} // namespace
} // namespace administration_family

command_list get_administration_commands() {
  return administration_family::commands;
}

} // namespace troupe
