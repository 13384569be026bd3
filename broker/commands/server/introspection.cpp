#include "actors/actor_keyspace.hpp"
#include "broker/access/command_traits.hpp"
#include "broker/commands/families.hpp"
#include "broker/commands/help.hpp"
#include "broker/commands/server/command_properties.hpp"
#include "broker/commands/server/descriptions.hpp"
#include "broker/commands/typed_handler.hpp"

#include <absl/strings/ascii.h>

namespace troupe {

std::expected<void, error> list_subcommands(command_context& context) {
  const command_entry& parent = *context.keyspace.commands().find(context.args[0]);
  context.reply.begin_array(1 + 2 * parent.subcommands.size());
  context.reply.write_status(
      fmt::format("{} <subcommand> [<arg> [value] [opt] ...]. Subcommands are:", parent.name));
  for (const command_entry* subcommand : parent.subcommands) {
    context.reply.write_status(
        fmt::format("{}{}{}", subcommand->name.substr(parent.name.size() + 1),
                    subcommand->syntax.empty() ? "" : " ", subcommand->syntax));
    context.reply.write_status(fmt::format("    {}", subcommand->summary));
  }
  return {};
}

error make_subcommand_syntax_error(const command_context& context) {
  return make_error("unknown subcommand or wrong number of arguments for '{}'. Try {} HELP.",
                    context.args[1], context.spec.name.substr(0, context.spec.name.find(' ')));
}

namespace introspection_family {
namespace {

using command_refs = std::vector<const command_entry*>;

/// Returns the entries for `names`, such as "get" or "client|list", with null for an unknown name;
/// or all top-level commands if `names` is empty.
command_refs select_commands(const command_context& context, arguments names) {
  const command_table& table = context.keyspace.commands();
  command_refs specs;
  for (const std::string_view name : names) {
    const std::size_t separator = name.find('|');
    const std::array args{name.substr(0, separator), name.substr(separator + 1)};
    const command_entry* found =
        separator == std::string_view::npos ? table.find(name) : table.identify_command(args);
    specs.push_back(found != nullptr && found->name.size() == name.size() ? found : nullptr);
  }
  if (names.empty())
    for (const command_entry& spec : table.commands())
      if (table.find(spec.name) != nullptr)
        specs.push_back(&spec);
  return specs;
}

void get_command_info(command_context& context, arguments names) {
  const command_refs specs = select_commands(context, names);
  context.reply.begin_array(specs.size());
  for (const command_entry* spec : specs)
    spec != nullptr ? reply_command_info(context.reply, *spec) : context.reply.write_null();
}

void get_command_docs(command_context& context, arguments names) {
  command_refs specs = select_commands(context, names);
  std::erase(specs, nullptr);
  reply_command_docs(context.reply, specs);
}

void count_commands(command_context& context) {
  context.reply.write_count(context.keyspace.commands().top_level_count());
}

std::expected<void, error> list_command_names(command_context& context, arguments rest) {
  option_reader options{rest};
  if (!options.is_done() && (rest.size() != 3 || !options.take_option("FILTERBY")))
    return make_syntax_error();
  const bool by_module = options.take_option("MODULE");
  const bool by_category = !by_module && options.take_option("ACLCAT");
  const bool by_pattern = !by_module && !by_category && options.take_option("PATTERN");
  if (options.rest().size() > 1)
    return make_syntax_error();
  const std::string filter =
      options.is_done() ? "" : absl::AsciiStrToLower(std::string{options.take_argument()});
  const glob pattern = TRY(glob::compile(by_pattern ? filter : "*"));
  const std::uint32_t category = find_category(filter).value_or(0);
  std::vector<std::string> names;
  for (const command_entry& spec : context.keyspace.commands().commands())
    if (by_category ? (spec.categories & category) != 0
                    : !by_module && pattern.matches(get_redis_name(spec)))
      names.push_back(get_redis_name(spec));
  context.reply.begin_array(names.size());
  for (const std::string& name : names)
    context.reply.write_label(name);
  return {};
}

template <bool WithFlags>
std::expected<void, error> get_keys(command_context& context, arguments args) {
  const command_entry* spec = context.keyspace.commands().identify_command(args);
  if (spec == nullptr)
    return error{"Invalid command specified"};
  if (!spec->keys.has_keys() || spec->is(flag::pubsub))
    return error{"The command has no key arguments"};
  if (!spec->accepts_argument_count(args.size()))
    return error{"Invalid number of arguments specified for command"};
  std::vector<std::pair<std::string_view, key_use::bits>> names;
  for_each_key_use(*spec, args, [&](auto name, auto use) { names.emplace_back(name, use); });
  if (names.empty() && !spec->is(flag::runs_script)) // Only a script may have none.
    return error{"Invalid arguments specified for command"};
  context.reply.begin_array(names.size());
  for (const auto& [name, use] : names) {
    if (WithFlags)
      context.reply.begin_array(2);
    context.reply.write_bulk(name);
    if (WithFlags)
      reply_flags(context.reply, get_key_use_flags(use));
  }
  return {};
}

constexpr command_spec commands[] = {
    {"COMMAND", "[subcommand ...]", 0, {}, "Describes every command.", run<get_command_info>},
    {"COMMAND INFO",
     "[name ...]",
     0,
     {},
     "Gives the arity, flags and key positions of commands.",
     run<get_command_info>},
    {"COMMAND DOCS",
     "[name ...]",
     0,
     {},
     "Gives the summary and arguments of commands.",
     run<get_command_docs>},
    {"COMMAND COUNT", "", 0, {}, "Counts the commands.", run<count_commands>},
    {"COMMAND LIST",
     "[FILTERBY <MODULE name|ACLCAT category|PATTERN pattern>]",
     0,
     {},
     "Names the commands.",
     run<list_command_names>},
    command_spec{"COMMAND GETKEYS",
                 "command [argument ...]",
                 0,
                 {},
                 "Extracts the keys of a request.",
                 run<get_keys<false>>}
        .with_wrapped_request(2),
    command_spec{"COMMAND GETKEYSANDFLAGS",
                 "command [argument ...]",
                 0,
                 {},
                 "Extracts the keys of a request, with the access flags of each.",
                 run<get_keys<true>>}
        .with_wrapped_request(2),
    {"COMMAND PROPERTIES",
     "",
     flag::no_acl | flag::allow_busy | flag::idempotent,
     {},
     "Tells a client library how to route and retry each command, and the limits on jobs.",
     run<reply_command_properties>},
    make_help_command("COMMAND HELP"),
};

} // namespace
} // namespace introspection_family

command_list get_introspection_commands() {
  return introspection_family::commands;
}

} // namespace troupe
