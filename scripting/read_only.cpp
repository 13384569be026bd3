#include "scripting/read_only.hpp"

namespace troupe {

namespace {

/// Its address is the key under which a view's metatable holds the real table.
constexpr char viewed_key = 0;

int raise_readonly_error(lua_State* lua) {
  return luaL_error(lua, "Attempt to modify a readonly table");
}

int raise_undefined_global_error(lua_State* lua) {
  return luaL_error(lua, "Script attempted to access nonexistent global variable '%s'",
                    luaL_checkstring(lua, 2));
}

} // namespace

void make_read_only(lua_State* lua) {
  const int real = lua_gettop(lua);
  lua_newtable(lua);
  lua_createtable(lua, 0, 4);
  lua_pushvalue(lua, real);
  lua_setfield(lua, -2, "__index");
  lua_pushvalue(lua, real);
  lua_rawsetp(lua, -2, &viewed_key);
  lua_pushvalue(lua, -2);
  lua_setfield(lua, -2, "__metatable");
  add_functions(lua, {{"__newindex", raise_readonly_error}});
  lua_setmetatable(lua, -2);
  lua_replace(lua, real);
}

bool push_viewed_table(lua_State* lua, int index) {
  if (lua_getmetatable(lua, index) == 0)
    return false;
  if (lua_rawgetp(lua, -1, &viewed_key) == LUA_TNIL) {
    lua_pop(lua, 2);
    return false;
  }
  lua_remove(lua, -2);
  return true;
}

void check_writable_table(lua_State* lua, int index) {
  luaL_checktype(lua, index, LUA_TTABLE);
  if (push_viewed_table(lua, index))
    raise_readonly_error(lua);
}

void forbid_undefined_names(lua_State* lua) {
  lua_newtable(lua);
  add_functions(lua, {{"__index", raise_undefined_global_error}});
  lua_setmetatable(lua, -2);
}

} // namespace troupe
