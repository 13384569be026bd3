#pragma once

#include "broker/commands/server_services.hpp"
#include "broker/commands/typed_handler.hpp"

// Shared by the script commands and the function commands.

namespace troupe {

constexpr key_positions script_key_positions{.count_index = 2};
constexpr auto script_write_flags = flag::connection | flag::may_write;
constexpr auto script_read_flags = flag::connection | flag::read;

inline bool is_flush_mode(arguments rest) {
  return rest.empty() || (rest.size() == 1 && (equals_ignore_case(rest[0], "SYNC") ||
                                               equals_ignore_case(rest[0], "ASYNC")));
}

template <bool IsFunction>
std::expected<void, error> kill_script(command_context& context, script_runner& scripts) {
  TRY(scripts.kill(IsFunction));
  context.reply.write_ok();
  return {};
}

} // namespace troupe
