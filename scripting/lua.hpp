#pragma once

#include <fmt/core.h>
#include <lua.hpp>

#include <exception>
#include <initializer_list>
#include <string_view>
#include <utility>

// Lua's API and helpers. Lua errors are C++ exceptions, so they run destructors. Lua treats any
// other exception as one of its own, so `guarded` converts ours to Lua errors.

namespace troupe {

/// The string or number at `index` as text; a number is converted in place.
inline std::string_view get_text(lua_State* lua, int index) {
  std::size_t size = 0;
  const char* bytes = lua_tolstring(lua, index, &size);
  return {bytes, size};
}

inline std::string_view check_text(lua_State* lua, int index) {
  std::size_t size = 0;
  const char* bytes = luaL_checklstring(lua, index, &size);
  return {bytes, size};
}

// These return how many values they pushed.

inline int push_text(lua_State* lua, std::string_view text) {
  lua_pushlstring(lua, text.data(), text.size());
  return 1;
}

/// Scripts get every number as a double, the only kind that Lua 5.1 has.
template <class Number>
int push_number(lua_State* lua, Number value) {
  lua_pushnumber(lua, static_cast<lua_Number>(value));
  return 1;
}

/// Pushes a field of the table at `index`, ignoring its metatable, and returns its type.
inline int push_raw_field(lua_State* lua, int index, const char* name) {
  lua_pushstring(lua, name);
  return lua_rawget(lua, index < 0 ? index - 1 : index);
}

/// Raises the value on top of the stack.
[[noreturn]] inline void raise_top(lua_State* lua) {
  lua_error(lua);
  std::unreachable();
}

/// Raises a message that starts with the script's line.
template <class... Arguments>
[[noreturn, gnu::cold]] void raise_error(lua_State* lua, fmt::format_string<Arguments...> text,
                                         Arguments&&... arguments) {
  luaL_where(lua, 1);
  push_text(lua, fmt::format(text, std::forward<Arguments>(arguments)...));
  lua_concat(lua, 2);
  raise_top(lua);
}

template <lua_CFunction Function>
int guarded(lua_State* lua) {
  try {
    return Function(lua);
  } catch (const std::exception& exception) {
    return luaL_error(lua, "%s", exception.what());
  }
}

/// Adds functions to the table on top of the stack.
inline void add_functions(lua_State* lua, std::initializer_list<luaL_Reg> functions) {
  for (const luaL_Reg& function : functions) {
    lua_pushcfunction(lua, function.func);
    lua_setfield(lua, -2, function.name);
  }
}

} // namespace troupe
