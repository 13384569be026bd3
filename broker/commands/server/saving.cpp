#include "broker/commands/families.hpp"
#include "broker/commands/server_services.hpp"
#include "broker/commands/typed_handler.hpp"
#include "broker/replication/replication.hpp"

namespace troupe {

namespace saving_family {
namespace {

/// Defers the reply, and returns the callback that sends it.
scheduler::completion defer_reply(client& caller) {
  return [reply = caller.defer_reply()](std::expected<void, error> result) { reply.send(result); };
}

void save_snapshot(command_context& /*context*/, client& caller, persistence& storage) {
  storage.get_snapshots().save(defer_reply(caller));
}

/// A snapshot in progress may have begun before the caller's last write, so another one follows it.
void start_snapshot(command_context& context, persistence& storage, std::string_view status_text) {
  storage.get_snapshots().save(nullptr);
  context.reply.write_status(status_text);
}

std::expected<void, error> save_in_background(command_context& context, persistence& storage,
                                              arguments rest) {
  option_reader options{rest};
  options.take_option("SCHEDULE");
  if (!options.is_done())
    return make_syntax_error();
  start_snapshot(context, storage, "Background saving started");
  return {};
}

void rewrite_log(command_context& context, persistence& storage) {
  start_snapshot(context, storage, "Background append only file rewriting started");
}

void get_last_save_time(command_context& context, persistence& storage) {
  const unix_us time = context.get_clock().to_wall(storage.get_snapshots().get_stats().last_save);
  context.reply.write_integer(
      std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count());
}

std::expected<void, error> shut_down_server(command_context& /*context*/, client& caller,
                                            script_runner& scripts, replication& replication_state,
                                            server_control& control, arguments rest) {
  if (scripts.get_running_script() != nullptr &&
      std::ranges::none_of(rest, [](auto arg) { return equals_ignore_case(arg, "NOSAVE"); }))
    return scripts.make_busy_error();
  std::optional<bool> with_snapshot;
  bool force = false;
  bool is_immediate = false;
  for (option_reader options{rest}; !options.is_done();) {
    if (options.take_option("ABORT"))
      return error{"No shutdown in progress."};
    if (with_snapshot != false && options.take_option("SAVE"))
      with_snapshot = true;
    else if (with_snapshot != true && options.take_option("NOSAVE"))
      with_snapshot = false;
    else if (options.take_option("FORCE"))
      force = true;
    else if (options.take_option("NOW"))
      is_immediate = true;
    else
      return make_syntax_error();
  }
  replication_state.skips_shutdown_wait = is_immediate;
  control.shut_down(with_snapshot,
                    [&control, force, reply = defer_reply(caller)](const error& reason) mutable {
                      if (force)
                        control.shut_down(false, nullptr);
                      else
                        reply(make_error("Errors trying to SHUTDOWN: {}", reason.message()));
                    });
  return {};
}

constexpr auto save_flags = flag::connection | flag::admin | flag::needs_data;

constexpr command_spec commands[] = {
    {"SAVE",
     "",
     save_flags | flag::no_multi | flag::long_running | flag::shard_scoped,
     {},
     "Takes a snapshot and replies when it is on disk. Other clients do not wait.",
     run<save_snapshot>},
    {"BGSAVE",
     "[SCHEDULE]",
     save_flags | flag::shard_scoped,
     {},
     "Starts a snapshot, after any that is under way.",
     run<save_in_background>},
    {"BGREWRITEAOF",
     "",
     save_flags | flag::shard_scoped,
     {},
     "The same as BGSAVE: a snapshot replaces the log before it.",
     run<rewrite_log>},
    command_spec{"LASTSAVE",
                 "",
                 flag::connection | flag::fast | flag::shard_scoped,
                 {},
                 "Tells when the last snapshot was finished, in Unix seconds.",
                 run<get_last_save_time>}
        .with_categories(category::admin | category::dangerous),
    {"SHUTDOWN",
     "[NOSAVE|SAVE] [NOW] [FORCE] [ABORT]",
     flag::connection | flag::admin | flag::no_multi | flag::allow_busy | flag::long_running,
     {},
     "Syncs the log, sends the replies that waited for it, and stops the server.",
     run<shut_down_server>},
};

} // namespace
} // namespace saving_family

command_list get_saving_commands() {
  return saving_family::commands;
}

} // namespace troupe
