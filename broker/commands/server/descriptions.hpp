#pragma once

#include "store/command/command_table.hpp"
#include "store/command/reply_sink.hpp"

// The replies of COMMAND, all derived from the command table.

namespace troupe {

using flag_list = std::vector<std::string_view>;

flag_list select_flags(std::initializer_list<std::pair<bool, std::string_view>> candidates);
void reply_flags(reply_sink& reply, const flag_list& flags);

std::size_t count_key_specs(const command_entry& spec);

/// One element of COMMAND INFO.
void reply_command_info(reply_sink& reply, const command_entry& spec);
/// All of COMMAND DOCS.
void reply_command_docs(reply_sink& reply, std::span<const command_entry* const> specs);

} // namespace troupe
