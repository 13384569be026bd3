#pragma once

#include "scripting/lua.hpp"

// A read-only table is an empty proxy whose metatable reads from the real table and rejects writes.
// Scripts can access neither the metatable nor the real table, and the raw functions check for
// proxies.

namespace troupe {

/// Replaces the table on top of the stack with a read-only view of it.
void make_read_only(lua_State* lua);

/// If the value at `index` is a read-only view, pushes the underlying table, which must not be
/// exposed to scripts.
bool push_viewed_table(lua_State* lua, int index);

/// Raises an error unless the argument at `index` is a table that may be changed.
void check_writable_table(lua_State* lua, int index);

/// Makes it an error to read a name that the table on top of the stack lacks.
void forbid_undefined_names(lua_State* lua);

} // namespace troupe
