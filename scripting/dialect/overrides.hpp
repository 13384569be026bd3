#pragma once

#include "scripting/lua.hpp"

namespace troupe {

/// Creates a state with Lua 5.1's numbers and keywords. Throws `std::bad_alloc`.
lua_State* new_lua51_state(lua_Alloc allocator, void* context);

} // namespace troupe
