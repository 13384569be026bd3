#pragma once

#include "actors/keyspace/command_context.hpp"

namespace troupe {

std::expected<void, error> list_subcommands(command_context& context);

/// Returns the spec of a HELP subcommand, whose reply is generated from the command table.
constexpr command_spec make_help_command(std::string_view name) {
  return {name, "", 0, {}, "Lists the subcommands.", list_subcommands};
}

/// The error for arguments that satisfy a subcommand's arity but not its syntax.
error make_subcommand_syntax_error(const command_context& context);

} // namespace troupe
