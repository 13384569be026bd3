// `table` as in Lua 5.1: it ignores metatables, and accepts positions outside the array.

#include "scripting/interpreter.hpp"
#include "scripting/libraries/libraries.hpp"
#include "scripting/read_only.hpp"

#include <algorithm>

namespace troupe {

namespace {

lua_Integer check_table_length(lua_State* lua) {
  luaL_checktype(lua, 1, LUA_TTABLE);
  return static_cast<lua_Integer>(lua_rawlen(lua, 1));
}

void move_item(lua_State* lua, lua_Integer from, lua_Integer to) {
  interpreter::from_state(lua).charge_steps(lua);
  lua_rawgeti(lua, 1, from);
  lua_rawseti(lua, 1, to);
}

int insert(lua_State* lua) {
  check_writable_table(lua, 1);
  const lua_Integer last = check_table_length(lua);
  lua_Integer position = luaL_intop(+, last, 1);
  if (lua_gettop(lua) == 3) {
    position = luaL_checkinteger(lua, 2);
    for (lua_Integer index = last; index >= position; --index)
      move_item(lua, index, luaL_intop(+, index, 1));
  } else if (lua_gettop(lua) != 2) {
    raise_error(lua, "wrong number of arguments to 'insert'");
  }
  lua_rawseti(lua, 1, position);
  return 0;
}

int remove(lua_State* lua) {
  const lua_Integer last = check_table_length(lua);
  lua_Integer position = luaL_optinteger(lua, 2, last);
  if (position < 1 || position > last)
    return 0;
  lua_rawgeti(lua, 1, position);
  for (; position < last; ++position)
    move_item(lua, position + 1, position);
  lua_pushnil(lua);
  lua_rawseti(lua, 1, last);
  return 1;
}

int concatenate(lua_State* lua) {
  const lua_Integer last = luaL_optinteger(lua, 4, check_table_length(lua));
  const std::string_view separator = lua_isnoneornil(lua, 2) ? "" : check_text(lua, 2);
  lua_Integer index = luaL_optinteger(lua, 3, 1);
  luaL_Buffer joined;
  luaL_buffinit(lua, &joined);
  for (; index <= last; ++index) {
    interpreter::from_state(lua).charge_steps(lua);
    lua_rawgeti(lua, 1, index);
    if (lua_isstring(lua, -1) == 0)
      raise_error(lua, "invalid value ({}) at index {} in table for 'concat'",
                  luaL_typename(lua, -1), index);
    luaL_addvalue(&joined);
    if (index == last)
      break;
    luaL_addlstring(&joined, separator.data(), separator.size());
  }
  luaL_pushresult(&joined);
  return 1;
}

int compare_for_sort(lua_State* lua) {
  interpreter::from_state(lua).charge_steps(lua);
  if (lua_isnil(lua, lua_upvalueindex(1))) {
    lua_pushboolean(lua, lua_compare(lua, 1, 2, LUA_OPLT));
  } else {
    lua_pushvalue(lua, lua_upvalueindex(1));
    lua_insert(lua, 1);
    lua_call(lua, 2, 1);
  }
  return 1;
}

int sort(lua_State* lua) {
  lua_settop(lua, 2);
  lua_pushcclosure(lua, guarded<compare_for_sort>, 1);
  return call_original(lua);
}

int get_table_length(lua_State* lua) {
  return push_number(lua, check_table_length(lua));
}

int get_max_index(lua_State* lua) {
  luaL_checktype(lua, 1, LUA_TTABLE);
  lua_Number max_index = 0;
  for (lua_pushnil(lua); lua_next(lua, 1) != 0; lua_pop(lua, 1)) {
    interpreter::from_state(lua).charge_steps(lua);
    if (lua_type(lua, -2) == LUA_TNUMBER)
      max_index = std::max(max_index, lua_tonumber(lua, -2));
  }
  return push_number(lua, max_index);
}

/// Calls argument 2 with the key and value on top of the stack. Leaves its result unless nil.
bool visit_entry(lua_State* lua) {
  interpreter::from_state(lua).charge_steps(lua);
  lua_pushvalue(lua, 2);
  lua_insert(lua, -3);
  lua_call(lua, 2, 1);
  if (!lua_isnil(lua, -1))
    return true;
  lua_pop(lua, 1);
  return false;
}

int for_each(lua_State* lua) {
  luaL_checktype(lua, 1, LUA_TTABLE);
  luaL_checktype(lua, 2, LUA_TFUNCTION);
  for (lua_pushnil(lua); lua_next(lua, 1) != 0;) {
    lua_pushvalue(lua, -2);
    lua_insert(lua, -2);
    if (visit_entry(lua))
      return 1;
  }
  return 0;
}

int for_each_index(lua_State* lua) {
  const lua_Integer last = check_table_length(lua);
  luaL_checktype(lua, 2, LUA_TFUNCTION);
  for (lua_Integer index = 1; index <= last; ++index) {
    push_number(lua, index);
    lua_rawgeti(lua, 1, index);
    if (visit_entry(lua))
      return 1;
  }
  return 0;
}

} // namespace

int unpack_table(lua_State* lua) {
  const lua_Integer last = luaL_optinteger(lua, 3, check_table_length(lua));
  const lua_Integer first = luaL_optinteger(lua, 2, 1);
  if (first > last)
    return 0;
  const auto span = static_cast<lua_Unsigned>(last) - static_cast<lua_Unsigned>(first);
  if (span >= LUAI_MAXSTACK || lua_checkstack(lua, static_cast<int>(span) + 1) == 0)
    return luaL_error(lua, "too many results to unpack");
  const int count = static_cast<int>(span) + 1;
  for (int offset = 0; offset < count; ++offset)
    lua_rawgeti(lua, 1, first + offset);
  return count;
}

void push_table_library(lua_State* lua) {
  push_standard_functions(lua, luaopen_table, {"sort"});
  replace_function(lua, "sort", sort);
  add_functions(lua, {{"concat", guarded<concatenate>},
                      {"foreach", guarded<for_each>},
                      {"foreachi", guarded<for_each_index>},
                      {"getn", get_table_length},
                      {"insert", guarded<insert>},
                      {"maxn", guarded<get_max_index>},
                      {"remove", guarded<remove>}});
}

} // namespace troupe
