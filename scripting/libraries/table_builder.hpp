#pragma once

#include "scripting/interpreter.hpp"

#include <absl/container/inlined_vector.h>

namespace troupe {

/// Builds nested tables from parser events. Items are buffered on Lua's stack until their table
/// ends, so that a small table is allocated at its final size and declared sizes are never trusted.
class table_builder {
public:
  explicit table_builder(lua_State* lua) : lua_(lua), interpreter_(interpreter::from_state(lua)) {}

  std::size_t depth() const { return open_.size(); }

  void open(bool is_map) {
    luaL_checkstack(lua_, max_pending_count + LUA_MINSTACK, "too many nested data structures");
    lua_pushnil(lua_); // Placeholder for the table.
    open_.push_back({lua_gettop(lua_), is_map});
  }

  /// Call after pushing each key or value.
  void add() {
    interpreter_.charge_steps(lua_);
    if (!open_.empty() && ++open_.back().pending_count == max_pending_count)
      flush_pending();
  }

  /// Leaves the table on top of the stack, as a value yet to be added.
  void close() {
    flush_pending();
    open_.pop_back();
  }

private:
  static constexpr int max_pending_count = 64;

  struct level {
    int slot;
    bool is_map;
    int pending_count = 0;
    lua_Integer stored_count = 0;
  };

  void flush_pending() {
    level& table = open_.back();
    if (table.stored_count == 0) {
      lua_createtable(lua_, table.is_map ? 0 : table.pending_count,
                      table.is_map ? table.pending_count / 2 : 0);
      lua_replace(lua_, table.slot);
    }
    for (int item = 1; item <= table.pending_count; ++item) {
      lua_pushvalue(lua_, table.slot + item);
      if (!table.is_map)
        lua_rawseti(lua_, table.slot, table.stored_count + item);
      else if (item % 2 == 0)
        lua_rawset(lua_, table.slot);
    }
    lua_settop(lua_, table.slot);
    table.stored_count += std::exchange(table.pending_count, 0);
  }

  lua_State* lua_;
  interpreter& interpreter_;
  absl::InlinedVector<level, 8> open_;
};

/// The key count and maximum key of a table whose keys are all positive integers.
struct array_shape {
  lua_Integer count = 0;
  lua_Integer max_index = 0;
};

inline std::optional<array_shape> get_array_shape(lua_State* lua, int table) {
  array_shape shape;
  for (lua_pushnil(lua); lua_next(lua, table) != 0; lua_pop(lua, 1)) {
    const lua_Integer index = lua_isinteger(lua, -2) != 0 ? lua_tointeger(lua, -2) : 0;
    if (index < 1) {
      lua_pop(lua, 2);
      return std::nullopt;
    }
    shape = {shape.count + 1, std::max(shape.max_index, index)};
  }
  return shape;
}

} // namespace troupe
