#pragma once

#include "scripting/lua.hpp"

// The libraries of Redis's Lua 5.1. Each `push_` function leaves one writable table on the stack.

namespace troupe {

void push_base_library(lua_State* lua);
void push_coroutine_library(lua_State* lua);
void push_string_library(lua_State* lua);
void push_table_library(lua_State* lua);
void push_math_library(lua_State* lua);
void push_os_library(lua_State* lua);
void push_bit_library(lua_State* lua);
void push_struct_library(lua_State* lua);
void push_json_library(lua_State* lua);
void push_msgpack_library(lua_State* lua);

/// Pushes the members of `redis` that are available both to scripts and during library loading.
void push_redis_common(lua_State* lua, std::string_view redis_version);
/// Adds the rest of `redis` to the table on top of the stack.
void add_redis_calls(lua_State* lua);

int unpack_table(lua_State* lua);
int encode_json(lua_State* lua);
int decode_json(lua_State* lua);

/// Compiles Lua 5.1 source, never bytecode. Pushes the function and returns true, or pushes an
/// error message and returns false.
bool load_source(lua_State* lua, std::string_view source, const char* chunk_name);

/// Pushes a table with only the named functions of a standard Lua library.
void push_standard_functions(lua_State* lua, lua_CFunction open,
                             std::initializer_list<const char*> names);

/// Replaces a function of the table on top of the stack by one that can use `call_original`.
void replace_function(lua_State* lua, const char* name, lua_CFunction replacement);

inline int call_original(lua_State* lua) {
  return lua_tocfunction(lua, lua_upvalueindex(1))(lua);
}

} // namespace troupe
