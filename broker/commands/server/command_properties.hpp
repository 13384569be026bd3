#pragma once

#include "actors/keyspace/command_context.hpp"

namespace troupe {

/// The reply to COMMAND PROPERTIES, which docs/protocol.md specifies.
void reply_command_properties(command_context& context);

} // namespace troupe
