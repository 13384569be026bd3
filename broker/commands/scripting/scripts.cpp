#include "broker/commands/scripting/scripts.hpp"

#include "broker/commands/families.hpp"
#include "broker/commands/help.hpp"

namespace troupe {

namespace scripts_family {
namespace {

std::expected<void, error> evaluate_script(command_context& context, script_runner& scripts,
                                           std::string_view source) {
  return scripts.run(context,
                     *TRY(scripts.cache().add(source, script_cache::retention::evictable)));
}

std::expected<void, error> evaluate_cached_script(command_context& context, script_runner& scripts,
                                                  std::string_view sha1) {
  const callable* script = scripts.cache().find(sha1);
  if (script == nullptr)
    return error{errc::no_script, "No matching script. Please use EVAL."};
  return scripts.run(context, *script);
}

std::expected<void, error> load_script(command_context& context, script_runner& scripts,
                                       std::string_view source) {
  context.reply.write_bulk(TRY(scripts.cache().add(source, script_cache::retention::pinned))->name);
  return {};
}

void check_scripts(command_context& context, script_runner& scripts, arguments digests) {
  context.reply.begin_array(digests.size());
  for (const std::string_view sha1 : digests)
    context.reply.write_integer(scripts.cache().find(sha1) != nullptr ? 1 : 0);
}

std::expected<void, error> flush_scripts(command_context& context, script_runner& scripts,
                                         arguments rest) {
  if (!is_flush_mode(rest))
    return error{"SCRIPT FLUSH only support SYNC|ASYNC option"};
  scripts.cache().clear();
  context.reply.write_ok();
  return {};
}

std::expected<void, error> debug_scripts(command_context& context, std::string_view mode) {
  if (!equals_ignore_case(mode, "NO"))
    return error{"SCRIPT DEBUG is not supported: there is no Lua debugger"};
  context.reply.write_ok();
  return {};
}

constexpr std::string_view source_syntax = "script numkeys [key [key ...]] [arg [arg ...]]";
constexpr std::string_view digest_syntax = "sha1 numkeys [key [key ...]] [arg [arg ...]]";

constexpr command_spec commands[] = {
    command_spec{"EVAL", source_syntax, script_write_flags, script_key_positions,
                 "Runs a Lua script atomically.", run<evaluate_script>}
        .running_script(script_reference::source),
    command_spec{"EVAL_RO", source_syntax, script_read_flags, script_key_positions,
                 "Runs a Lua script that may not write.", run<evaluate_script>}
        .with_categories(0, category::read)
        .running_script(script_reference::source),
    command_spec{"EVALSHA", digest_syntax, script_write_flags, script_key_positions,
                 "Runs a cached script atomically.", run<evaluate_cached_script>}
        .running_script(script_reference::digest),
    command_spec{"EVALSHA_RO", digest_syntax, script_read_flags, script_key_positions,
                 "Runs a cached script that may not write.", run<evaluate_cached_script>}
        .with_categories(0, category::read)
        .running_script(script_reference::digest),
    {"SCRIPT", "subcommand [argument ...]", 0, {}, "Manages the cache of scripts."},
    {"SCRIPT LOAD",
     "script",
     flag::connection | flag::shard_scoped,
     {},
     "Caches a script until SCRIPT FLUSH or a restart, and gives its SHA-1.",
     run<load_script>},
    {"SCRIPT EXISTS",
     "sha1 [sha1 ...]",
     flag::connection | flag::shard_scoped,
     {},
     "Says which of these scripts are cached.",
     run<check_scripts>},
    {"SCRIPT FLUSH",
     "[ASYNC|SYNC]",
     flag::connection | flag::shard_scoped,
     {},
     "Removes all cached scripts.",
     run<flush_scripts>},
    {"SCRIPT KILL",
     "",
     flag::connection | flag::allow_busy,
     {},
     "Ends the running script, unless it has written.",
     run<kill_script<false>>},
    {"SCRIPT DEBUG",
     "<YES|SYNC|NO>",
     flag::connection,
     {},
     "Accepts only NO, since there is no debugger.",
     run<debug_scripts>},
    make_help_command("SCRIPT HELP"),
};

} // namespace
} // namespace scripts_family

command_list get_script_commands() {
  return scripts_family::commands;
}

} // namespace troupe
