#pragma once

#include "scripting/lua.hpp"
#include "store/command/reply_sink.hpp"

namespace troupe {

/// Writes the value on top of the stack, which a script has returned, as a reply. If that value is
/// itself an error, it is returned instead. Raises an error if the reply outgrows the memory limit.
std::expected<void, error> write_result(lua_State* lua, reply_sink& reply);

} // namespace troupe
