// The global functions, `coroutine` and `os`.

#include "scripting/dialect/source.hpp"
#include "scripting/interpreter.hpp"
#include "scripting/libraries/libraries.hpp"
#include "scripting/read_only.hpp"

#include <absl/strings/ascii.h>

#include <cstdlib>
#include <ctime>

namespace troupe {

namespace {

/// Calls the function at index `first` with the values above it. Leaves a success flag, then the
/// results or the error.
bool call_protected(lua_State* lua, int first) {
  lua_pushboolean(lua, 1);
  lua_insert(lua, first);
  if (lua_pcall(lua, lua_gettop(lua) - first - 1, LUA_MULTRET, 0) == LUA_OK)
    return true;
  interpreter::from_state(lua).raise_if_stopped(lua);
  lua_pushboolean(lua, 0);
  lua_replace(lua, first);
  return false;
}

int protected_call(lua_State* lua) {
  luaL_checkany(lua, 1);
  if (!call_protected(lua, 1) && lua_istable(lua, 2)) {
    // A command error is returned as its message string.
    push_raw_field(lua, 2, "err") == LUA_TSTRING ? lua_replace(lua, 2) : lua_pop(lua, 1);
  }
  return lua_gettop(lua);
}

/// The handler runs after the stack unwinds. Before that, the instruction hook might not interrupt
/// it.
int protected_call_with_handler(lua_State* lua) {
  luaL_checkany(lua, 2);
  lua_settop(lua, 2);
  lua_insert(lua, 1);
  if (!call_protected(lua, 2)) {
    lua_pushvalue(lua, 1);
    lua_insert(lua, 3);
    lua_pcall(lua, 1, 1, 0);
    interpreter::from_state(lua).raise_if_stopped(lua);
  }
  return lua_gettop(lua) - 1;
}

/// As in Lua 5.1, a table gets no finalizer. It would run with no hook, and in another script.
int set_metatable(lua_State* lua) {
  check_writable_table(lua, 1);
  lua_settop(lua, 2);
  if (!lua_istable(lua, 2) || push_raw_field(lua, 2, "__gc") == LUA_TNIL)
    return call_original(lua);
  const auto set_finalizer = [&](int from) {
    lua_pushliteral(lua, "__gc");
    lua_pushvalue(lua, from);
    lua_rawset(lua, 2);
  };
  lua_pushnil(lua);
  set_finalizer(4);
  lua_pushvalue(lua, lua_upvalueindex(1));
  lua_pushvalue(lua, 1);
  lua_pushvalue(lua, 2);
  lua_call(lua, 2, 1);
  set_finalizer(3);
  return 1;
}

int raw_set(lua_State* lua) {
  check_writable_table(lua, 1);
  return call_original(lua);
}

void unwrap_read_only_view(lua_State* lua) {
  luaL_checktype(lua, 1, LUA_TTABLE);
  if (push_viewed_table(lua, 1))
    lua_replace(lua, 1);
}

int raw_get(lua_State* lua) {
  unwrap_read_only_view(lua);
  return call_original(lua);
}

int get_next_entry(lua_State* lua) {
  unwrap_read_only_view(lua);
  lua_settop(lua, 2);
  if (lua_next(lua, 1) != 0)
    return 2;
  lua_pushnil(lua);
  return 1;
}

int iterate_pairs(lua_State* lua) {
  luaL_checktype(lua, 1, LUA_TTABLE);
  lua_pushcfunction(lua, get_next_entry);
  lua_pushvalue(lua, 1);
  lua_pushnil(lua);
  return 3;
}

/// In a base other than 10 the number is unsigned, and saturates at 2^64.
int to_number(lua_State* lua) {
  const lua_Integer base = luaL_optinteger(lua, 2, 10);
  if (base == 10) {
    luaL_checkany(lua, 1);
    lua_settop(lua, 1);
    call_original(lua);
    return lua_isinteger(lua, -1) != 0 ? push_number(lua, lua_tointeger(lua, -1)) : 1;
  }
  const char* digits = luaL_checkstring(lua, 1);
  luaL_argcheck(lua, base >= 2 && base <= 36, 2, "base out of range");
  char* end = nullptr;
  push_number(lua, std::strtoull(digits, &end, static_cast<int>(base)));
  if (end == digits || !absl::StripLeadingAsciiWhitespace(end).empty())
    lua_pushnil(lua);
  return 1;
}

int load_text(lua_State* lua, std::string_view source, const char* chunk_name) {
  interpreter::from_state(lua).charge_steps(lua, source.size());
  if (load_source(lua, source, chunk_name))
    return 1;
  lua_pushnil(lua);
  lua_insert(lua, -2);
  return 2;
}

int load_string(lua_State* lua) {
  const std::string_view source = check_text(lua, 1);
  return load_text(lua, source, luaL_optstring(lua, 2, source.data()));
}

int load_from_reader(lua_State* lua) {
  luaL_checktype(lua, 1, LUA_TFUNCTION);
  const char* chunk_name = luaL_optstring(lua, 2, "=(load)");
  luaL_Buffer source;
  luaL_buffinit(lua, &source);
  for (;; luaL_addvalue(&source)) {
    lua_pushvalue(lua, 1);
    lua_call(lua, 0, 1);
    if (get_text(lua, -1).empty())
      break;
  }
  lua_pop(lua, 1);
  luaL_pushresult(&source);
  return load_text(lua, get_text(lua, -1), chunk_name);
}

/// Rejects the options that tune or stop the collector, whose effect would outlive the script.
int collect_garbage(lua_State* lua) {
  constexpr const char* allowed[] = {"collect", "count", "step", nullptr};
  if (luaL_checkoption(lua, 1, "collect", allowed) != 1)
    interpreter::from_state(lua).poll_host(lua);
  return call_original(lua);
}

int get_heap_kilobytes(lua_State* lua) {
  return push_number(lua, lua_gc(lua, LUA_GCCOUNT));
}

/// A new coroutine counts its instructions from zero, so many short ones would never be checked.
int start_coroutine(lua_State* lua) {
  interpreter::from_state(lua).poll_host(lua);
  return call_original(lua);
}

/// Its upvalues are `coroutine.resume` and the coroutine.
int resume_wrapped(lua_State* lua) {
  lua_pushvalue(lua, lua_upvalueindex(2));
  lua_insert(lua, 1);
  const int count = call_original(lua);
  if (lua_toboolean(lua, -count) != 0)
    return count - 1;
  raise_top(lua);
}

/// The standard `coroutine.wrap` runs a killed coroutine's `__close` handlers with hooks disabled.
int wrap_coroutine(lua_State* lua) {
  luaL_checktype(lua, 1, LUA_TFUNCTION);
  interpreter::from_state(lua).poll_host(lua);
  lua_pushvalue(lua, lua_upvalueindex(1));
  lua_State* coroutine = lua_newthread(lua);
  lua_pushvalue(lua, 1);
  lua_xmove(lua, coroutine, 1);
  lua_pushcclosure(lua, resume_wrapped, 2);
  return 1;
}

int get_running_coroutine(lua_State* lua) {
  if (lua_pushthread(lua) != 0)
    lua_pushnil(lua);
  return 1;
}

int get_cpu_seconds(lua_State* lua) {
  return push_number(lua, static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
}

} // namespace

bool load_source(lua_State* lua, std::string_view source, const char* chunk_name) {
  const std::string translated = translate_lua51(source);
  return luaL_loadbufferx(lua, translated.data(), translated.size(), chunk_name, "t") == LUA_OK;
}

void push_standard_functions(lua_State* lua, lua_CFunction open,
                             std::initializer_list<const char*> names) {
  lua_newtable(lua);
  lua_pushcfunction(lua, open);
  lua_call(lua, 0, 1);
  for (const char* name : names) {
    lua_getfield(lua, -1, name);
    lua_setfield(lua, -3, name);
  }
  lua_pop(lua, 1);
}

void replace_function(lua_State* lua, const char* name, lua_CFunction replacement) {
  lua_getfield(lua, -1, name);
  lua_pushcclosure(lua, replacement, 1);
  lua_setfield(lua, -2, name);
}

void push_base_library(lua_State* lua) {
  push_standard_functions(lua, luaopen_base,
                          {"assert", "collectgarbage", "error", "getmetatable", "ipairs",
                           "rawequal", "rawget", "rawset", "select", "setmetatable", "tonumber",
                           "tostring", "type"});
  replace_function(lua, "collectgarbage", guarded<collect_garbage>);
  replace_function(lua, "rawget", raw_get);
  replace_function(lua, "rawset", raw_set);
  replace_function(lua, "setmetatable", set_metatable);
  replace_function(lua, "tonumber", to_number);
  add_functions(lua, {{"gcinfo", get_heap_kilobytes},
                      {"load", guarded<load_from_reader>},
                      {"loadstring", guarded<load_string>},
                      {"next", get_next_entry},
                      {"pairs", iterate_pairs},
                      {"pcall", protected_call},
                      {"unpack", unpack_table},
                      {"xpcall", protected_call_with_handler}});
  push_text(lua, "Lua 5.1");
  lua_setfield(lua, -2, "_VERSION");
}

void push_coroutine_library(lua_State* lua) {
  push_standard_functions(lua, luaopen_coroutine, {"create", "resume", "status", "yield"});
  replace_function(lua, "create", guarded<start_coroutine>);
  lua_getfield(lua, -1, "resume");
  lua_pushcclosure(lua, guarded<wrap_coroutine>, 1);
  lua_setfield(lua, -2, "wrap");
  add_functions(lua, {{"running", get_running_coroutine}});
}

void push_os_library(lua_State* lua) {
  lua_newtable(lua);
  add_functions(lua, {{"clock", get_cpu_seconds}});
}

} // namespace troupe
