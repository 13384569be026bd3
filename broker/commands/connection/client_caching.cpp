#include "broker/commands/families.hpp"
#include "broker/commands/server_services.hpp"
#include "broker/commands/typed_handler.hpp"

namespace troupe {

namespace client_caching_family {
namespace {

std::expected<tracking_options, error> parse_tracking_options(client_registry& clients,
                                                              arguments rest) {
  tracking_options choices;
  for (option_reader options{rest}; !options.is_done();) {
    if (options.take_option("REDIRECT", 1)) {
      if (choices.redirect != 0)
        return error{"A client can only redirect to a single other client"};
      choices.redirect = TRY(parse_integer(options.take_argument()));
      if (clients.find(choices.redirect) == nullptr)
        return error{"The client ID you want redirect to does not exist"};
    } else if (options.take_option("PREFIX", 1)) {
      choices.prefixes.emplace(options.take_argument());
    } else if (options.take_option("BCAST")) {
      choices.broadcast = true;
    } else if (options.take_option("OPTIN")) {
      choices.opt_in = true;
    } else if (options.take_option("OPTOUT")) {
      choices.opt_out = true;
    } else if (options.take_option("NOLOOP")) {
      choices.no_loop = true;
    } else {
      return make_syntax_error();
    }
  }
  return choices;
}

std::expected<void, error> check_tracking_options(const tracking_options& requested,
                                                  const tracking_options* current) {
  const auto make_switch_error = [](std::string_view mode) {
    return make_error("You can't switch {} before disabling tracking for this client, and then "
                      "re-enabling it with a different mode.",
                      mode);
  };
  if (!requested.broadcast && !requested.prefixes.empty())
    return error{"PREFIX option requires BCAST mode to be enabled"};
  if (current != nullptr && current->broadcast != requested.broadcast)
    return make_switch_error("BCAST mode on/off");
  if (requested.broadcast && (requested.opt_in || requested.opt_out))
    return error{"OPTIN and OPTOUT are not compatible with BCAST"};
  if (requested.opt_in && requested.opt_out)
    return error{"You can't use both OPTIN and OPTOUT"};
  if (current != nullptr &&
      ((current->opt_in && requested.opt_out) || (current->opt_out && requested.opt_in)))
    return make_switch_error("OPTIN/OPTOUT mode");
  return {};
}

std::expected<void, error> set_tracking(command_context& context, client& caller,
                                        client_registry& clients, key_tracking& tracking,
                                        std::string_view mode, arguments rest) {
  tracking_options choices = TRY(parse_tracking_options(clients, rest));
  if (equals_ignore_case(mode, "ON")) {
    TRY(check_tracking_options(choices, caller.tracking.get()));
    TRY(tracking.start(caller, std::move(choices)));
  } else if (equals_ignore_case(mode, "OFF")) {
    tracking.stop(caller);
  } else {
    return make_syntax_error();
  }
  context.reply.write_ok();
  return {};
}

std::expected<void, error> set_caching(command_context& context, client& caller,
                                       std::string_view mode) {
  tracking_options* choices = caller.tracking.get();
  if (choices == nullptr)
    return error{"CLIENT CACHING can be called only when the client is in tracking mode with "
                 "OPTIN or OPTOUT mode enabled"};
  const bool is_yes = equals_ignore_case(mode, "YES");
  if (!is_yes && !equals_ignore_case(mode, "NO"))
    return make_syntax_error();
  if (is_yes ? !choices->opt_in : !choices->opt_out)
    return make_error("CLIENT CACHING {} is only valid when tracking is enabled in {} mode.",
                      is_yes ? "YES" : "NO", is_yes ? "OPTIN" : "OPTOUT");
  choices->caching_given = true;
  context.caller.tracks_reads = is_yes;
  context.reply.write_ok();
  return {};
}

void get_redirect(command_context& context, const client& caller) {
  context.reply.write_integer(caller.get_redirect_id());
}

void describe_tracking(command_context& context, const client& caller) {
  const tracking_options choices = caller.tracking ? *caller.tracking : tracking_options{};
  const std::pair<bool, std::string_view> flags[] = {
      {true, caller.tracking ? "on" : "off"},
      {choices.broadcast, "bcast"},
      {choices.opt_in, "optin"},
      {choices.opt_out, "optout"},
      {choices.caching_given, choices.opt_in ? "caching-yes" : "caching-no"},
      {choices.no_loop, "noloop"},
      {choices.redirect_broken, "broken_redirect"}};
  context.reply.begin_map(3);
  context.reply.write_label("flags");
  context.reply.begin_set(
      std::ranges::count_if(flags, [](const auto& flag) { return flag.first; }));
  for (const auto& [applies, name] : flags)
    if (applies)
      context.reply.write_label(name);
  context.reply.write_label("redirect");
  context.reply.write_integer(caller.get_redirect_id());
  context.reply.write_label("prefixes");
  context.reply.begin_array(choices.prefixes.size());
  for (const std::string& prefix : choices.prefixes)
    context.reply.write_bulk(prefix);
}

constexpr auto connection_flags = flag::connection;

constexpr command_spec commands[] = {
    {"CLIENT TRACKING",
     "<ON|OFF> [REDIRECT id] [PREFIX prefix ...] [BCAST] [OPTIN] [OPTOUT] [NOLOOP]",
     connection_flags,
     {},
     "Enables or disables invalidation messages for client-side caching.",
     run<set_tracking>},
    {"CLIENT CACHING",
     "<YES|NO>",
     connection_flags,
     {},
     "Sets whether the next command's keys are tracked.",
     run<set_caching>},
    {"CLIENT GETREDIR",
     "",
     connection_flags,
     {},
     "Returns the id of the connection that receives this one's invalidations.",
     run<get_redirect>},
    {"CLIENT TRACKINGINFO",
     "",
     connection_flags,
     {},
     "Describes this connection's tracking.",
     run<describe_tracking>},
};

} // namespace
} // namespace client_caching_family

command_list get_client_caching_commands() {
  return client_caching_family::commands;
}

} // namespace troupe
