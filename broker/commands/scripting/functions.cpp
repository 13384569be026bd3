#include "broker/commands/families.hpp"
#include "broker/commands/help.hpp"
#include "broker/commands/scripting/scripts.hpp"
#include "store/base/glob.hpp"
#include "store/rdb/payload.hpp"

#include <absl/strings/ascii.h>

namespace troupe {

namespace functions_family {
namespace {

constexpr std::chrono::milliseconds library_load_timeout{500};
/// A dump of release 0.1 is this header, then each source preceded by its size and a line feed, and
/// then the SHA-1 of all preceding bytes.
constexpr std::string_view legacy_dump_header = "troupe-functions 1\n";
constexpr std::size_t sha1_digits = 40;

std::expected<void, error> call_function(command_context& context, script_runner& scripts,
                                         std::string_view name) {
  context.depend_on(0);
  const callable* function = scripts.functions().find(name);
  if (function == nullptr)
    return error{"Function not found"};
  return scripts.run(context, *function);
}

std::expected<void, error> load_library(command_context& context, script_runner& scripts,
                                        arguments rest) {
  for (const std::string_view option : rest.first(rest.size() - 1))
    if (!equals_ignore_case(option, "REPLACE"))
      return make_error("Unknown option given: {}", option);
  function_set changed = scripts.functions();
  const auto library =
      TRY(function_library::load(scripts.lua(), rest.back(), library_load_timeout));
  TRY(changed.add(library, rest.size() > 1));
  context.reply.write_bulk(library->name);
  scripts.replace_functions(std::move(changed));
  return {};
}

std::expected<void, error> install_functions(command_context& context, script_runner& scripts,
                                             function_set changed) {
  context.reply.write_ok();
  scripts.replace_functions(std::move(changed));
  return {};
}

std::expected<void, error> delete_library(command_context& context, script_runner& scripts,
                                          std::string_view name) {
  function_set changed = scripts.functions();
  if (!changed.remove(name))
    return error{"Library not found"};
  return install_functions(context, scripts, std::move(changed));
}

std::expected<void, error> flush_libraries(command_context& context, script_runner& scripts,
                                           arguments rest) {
  if (rest.size() > 1)
    return make_subcommand_syntax_error(context);
  if (!is_flush_mode(rest))
    return error{"FUNCTION FLUSH only supports SYNC|ASYNC option"};
  return install_functions(context, scripts, {});
}

void dump_libraries(command_context& context, script_runner& scripts) {
  std::vector<std::string_view> sources;
  for (const auto& [name, library] : scripts.functions().libraries())
    sources.emplace_back(library->source);
  context.reply.write_bulk(rdb::write_libraries(sources));
}

std::expected<std::vector<std::string_view>, error> parse_legacy_dump(std::string_view dump) {
  const auto make_corrupt_error = [] { return error{"payload version or checksum are wrong"}; };
  if (dump.size() < legacy_dump_header.size() + sha1_digits)
    return make_corrupt_error();
  std::string_view rest = dump.substr(0, dump.size() - sha1_digits);
  if (!dump.ends_with(sha1_hex(rest)))
    return make_corrupt_error();
  std::vector<std::string_view> sources;
  for (rest.remove_prefix(legacy_dump_header.size()); !rest.empty();) {
    const std::size_t digits = rest.find('\n');
    const std::int64_t size = to_integer(rest.substr(0, digits)).value_or(-1);
    if (digits == std::string_view::npos || size < 0 ||
        std::cmp_greater_equal(size, rest.size() - digits))
      return make_corrupt_error();
    sources.push_back(rest.substr(digits + 1, size));
    rest.remove_prefix(digits + 1 + size);
  }
  return sources;
}

std::expected<void, error> restore_libraries(command_context& context, script_runner& scripts,
                                             std::string_view dump, arguments rest) {
  if (rest.size() > 1)
    return make_subcommand_syntax_error(context);
  option_reader policy{rest};
  const bool flush = policy.take_option("FLUSH");
  const bool replace = policy.take_option("REPLACE");
  if (!policy.take_option("APPEND") && !policy.is_done())
    return error{"Wrong restore policy given, value should be either FLUSH, APPEND or REPLACE."};
  function_set changed = flush ? function_set{} : scripts.functions();
  const auto has_free_memory = [&](std::size_t bytes) {
    return static_cast<bool>(context.keyspace.limits().check_memory(bytes));
  };
  rdb::input input{dump, has_free_memory};
  const std::vector<std::string_view> sources = TRY(
      dump.starts_with(legacy_dump_header) ? parse_legacy_dump(dump) : rdb::read_libraries(input));
  std::vector<function_set::library> restored;
  for (const std::string_view source : sources) {
    restored.push_back(TRY(function_library::load(scripts.lua(), source, library_load_timeout)));
    if (replace) // Remove all first, since a function may have moved between libraries.
      changed.remove(restored.back()->name);
    else if (changed.libraries().contains(restored.back()->name))
      return make_error("Library {} already exists", restored.back()->name);
  }
  for (const auto& library : restored)
    TRY(changed.add(library, false));
  return install_functions(context, scripts, std::move(changed));
}

void describe_function(reply_sink& reply, const callable& function) {
  reply.begin_map(3);
  reply.write_label("name");
  reply.write_bulk(function.name);
  reply.write_label("description");
  function.description ? reply.write_bulk(*function.description) : reply.write_null();
  reply.write_label("flags");
  reply.begin_set(function.flags.bits.count());
  for (std::size_t index = 0; index < script_flags::names.size(); ++index)
    if (function.flags.bits[index])
      reply.write_status(script_flags::names[index]);
}

void describe_library(reply_sink& reply, const function_library& library, bool with_source) {
  reply.begin_map(with_source ? 4 : 3);
  reply.write_label("library_name");
  reply.write_bulk(library.name);
  reply.write_label("engine");
  reply.write_label("LUA");
  reply.write_label("functions");
  reply.begin_array(library.functions.size());
  for (const callable& function : library.functions)
    describe_function(reply, function);
  if (with_source) {
    reply.write_label("library_code");
    reply.write_bulk(library.source);
  }
}

std::expected<void, error> list_libraries(command_context& context, script_runner& scripts,
                                          arguments rest) {
  bool with_source = false;
  std::optional<glob> pattern;
  for (option_reader options{rest}; !options.is_done();) {
    if (!with_source && options.take_option("WITHCODE"))
      with_source = true;
    else if (pattern || !options.take_option("LIBRARYNAME"))
      return make_error("Unknown argument {}", options.take_argument());
    else if (options.is_done())
      return error{"library name argument was not given"};
    else
      pattern = TRY(glob::compile(absl::AsciiStrToLower(std::string{options.take_argument()})));
  }
  std::vector<const function_library*> found;
  for (const auto& [name, library] : scripts.functions().libraries())
    if (!pattern || pattern->matches(absl::AsciiStrToLower(name)))
      found.push_back(library.get());
  context.reply.begin_array(found.size());
  for (const function_library* library : found)
    describe_library(context.reply, *library, with_source);
  return {};
}

void describe_running(reply_sink& reply, const running_script& running) {
  reply.begin_map(3);
  reply.write_label("name");
  reply.write_bulk(running.script.name);
  reply.write_label("command");
  reply.begin_array(running.context.args.size());
  for (const std::string_view arg : running.context.args)
    reply.write_bulk(arg);
  reply.write_label("duration_ms");
  reply.write_integer(running.elapsed.count());
}

std::expected<void, error> get_function_stats(command_context& context, script_runner& scripts) {
  const running_script* running = scripts.get_running_script();
  if (running && !running->script.is_function)
    return scripts.make_busy_error();
  const function_set& functions = scripts.functions();
  context.reply.begin_map(2);
  context.reply.write_label("running_script");
  running ? describe_running(context.reply, *running) : context.reply.write_null();
  context.reply.write_label("engines");
  context.reply.begin_map(1);
  context.reply.write_label("LUA");
  context.reply.begin_map(2);
  context.reply.write_label("libraries_count");
  context.reply.write_count(functions.libraries().size());
  context.reply.write_label("functions_count");
  context.reply.write_count(functions.function_count());
  return {};
}

constexpr std::string_view function_syntax = "function numkeys [key [key ...]] [arg [arg ...]]";
constexpr auto write_flags = flag::connection | flag::write;
constexpr auto read_flags = flag::connection | flag::read;

constexpr command_spec commands[] = {
    command_spec{"FCALL", function_syntax, script_write_flags, script_key_positions,
                 "Runs a stored function atomically.", run<call_function>}
        .running_script(script_reference::function_name),
    command_spec{"FCALL_RO", function_syntax, script_read_flags, script_key_positions,
                 "Runs a stored function that has the flag no-writes.", run<call_function>}
        .with_categories(0, category::read)
        .running_script(script_reference::function_name),
    {"FUNCTION", "subcommand [argument ...]", 0, {}, "Manages stored libraries of functions."},
    {"FUNCTION LOAD",
     "[REPLACE] source",
     write_flags | flag::grows,
     {},
     "Stores a library, and gives its name.",
     run<load_library>},
    {"FUNCTION DELETE", "library", write_flags, {}, "Removes a library.", run<delete_library>},
    {"FUNCTION FLUSH",
     "[ASYNC|SYNC]",
     write_flags,
     {},
     "Removes all libraries.",
     run<flush_libraries>},
    command_spec{"FUNCTION DUMP",
                 "",
                 read_flags,
                 {},
                 "Gives all libraries in one string.",
                 run<dump_libraries>}
        .with_categories(0, category::read),
    {"FUNCTION RESTORE",
     "dump [FLUSH|APPEND|REPLACE]",
     write_flags | flag::grows,
     {},
     "Stores the libraries of a dump, all or none.",
     run<restore_libraries>},
    command_spec{"FUNCTION LIST",
                 "[LIBRARYNAME pattern] [WITHCODE]",
                 read_flags,
                 {},
                 "Describes libraries and their functions.",
                 run<list_libraries>}
        .with_categories(0, category::read),
    {"FUNCTION STATS",
     "",
     flag::connection | flag::needs_data | flag::allow_busy,
     {},
     "Describes the running function, and counts those stored.",
     run<get_function_stats>},
    {"FUNCTION KILL",
     "",
     flag::connection | flag::allow_busy,
     {},
     "Ends the running function, unless it has written.",
     run<kill_script<true>>},
    make_help_command("FUNCTION HELP"),
};

} // namespace
} // namespace functions_family

command_list get_function_commands() {
  return functions_family::commands;
}

} // namespace troupe
