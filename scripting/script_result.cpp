#include "scripting/script_result.hpp"

#include "scripting/dialect/numbers.hpp"
#include "scripting/interpreter.hpp"

namespace troupe {

namespace {

constexpr int max_reply_depth = 1000;
/// The per-value overhead counted towards the memory limit.
constexpr std::size_t bytes_per_value = 16;

class result_writer {
public:
  result_writer(lua_State* lua, reply_sink& reply)
      : lua_(lua), interpreter_(interpreter::from_state(lua)), reply_(reply) {}

  /// Writes the value on top of the stack, and pops it.
  void write(int depth) {
    const int value = lua_gettop(lua_);
    interpreter_.charge_steps(lua_);
    interpreter_.check_size(lua_, bytes_ += bytes_per_value);
    switch (lua_type(lua_, value)) {
    case LUA_TSTRING:
      reply_.write_bulk(get_top_text());
      break;
    case LUA_TNUMBER:
      reply_.write_integer(truncate_to_int64(lua_tonumber(lua_, value)));
      break;
    case LUA_TBOOLEAN:
      write_boolean(lua_toboolean(lua_, value) != 0);
      break;
    case LUA_TTABLE:
      if (depth >= max_reply_depth || lua_checkstack(lua_, 8) == 0)
        reply_.write_error_reply(error{"reached lua stack limit"});
      else if (!write_tagged(value, depth))
        write_array(value, depth);
      break;
    default:
      reply_.write_null();
    }
    lua_settop(lua_, value - 1);
  }

private:
  std::string_view get_top_text() {
    const std::string_view text = get_text(lua_, -1);
    interpreter_.check_size(lua_, bytes_ += text.size());
    return text;
  }

  void write_boolean(bool value) {
    if (interpreter_.run.resp3)
      reply_.write_boolean(value);
    else if (value)
      reply_.write_integer(1);
    else
      reply_.write_null();
  }

  /// If field `name` of `table` has `type`, pushes it and returns true.
  bool push_field_if(int table, const char* name, int type) {
    if (push_raw_field(lua_, table, name) == type)
      return true;
    lua_pop(lua_, 1);
    return false;
  }

  /// Writes a table such as `{ok = "FINE"}`; false if it is not one.
  bool write_tagged(int table, int depth) {
    if (push_field_if(table, "err", LUA_TSTRING))
      reply_.write_error_reply({errc::scripted, get_top_text()});
    else if (push_field_if(table, "ok", LUA_TSTRING))
      reply_.write_status(get_top_text());
    else if (push_field_if(table, "double", LUA_TNUMBER))
      reply_.write_double(lua_tonumber(lua_, -1));
    else if (push_field_if(table, "big_number", LUA_TSTRING))
      reply_.write_big_number(get_top_text());
    else if (push_field_if(table, "verbatim_string", LUA_TTABLE) &&
             push_field_if(table + 1, "format", LUA_TSTRING) &&
             push_field_if(table + 1, "string", LUA_TSTRING))
      reply_.write_verbatim(get_text(lua_, -2), get_top_text());
    else if (push_field_if(table, "map", LUA_TTABLE))
      write_map_or_set(true, depth);
    else if (push_field_if(table, "set", LUA_TTABLE))
      write_map_or_set(false, depth);
    else
      return false;
    return true;
  }

  void write_map_or_set(bool with_values, int depth) {
    const int table = lua_gettop(lua_);
    std::size_t size = 0;
    for (lua_pushnil(lua_); lua_next(lua_, table) != 0; lua_pop(lua_, 1))
      ++size;
    with_values ? reply_.begin_map(size) : reply_.begin_set(size);
    // A weak table may lose entries during iteration, so the reply is padded to its declared
    // length.
    lua_pushnil(lua_);
    for (; size > 0 && lua_next(lua_, table) != 0; --size) {
      lua_pushvalue(lua_, -2);
      write(depth + 1);
      with_values ? write(depth + 1) : lua_pop(lua_, 1);
    }
    for (size *= with_values ? 2 : 1; size > 0; --size)
      reply_.write_null();
  }

  void write_array(int table, int depth) {
    lua_Integer size = 0;
    for (; lua_rawgeti(lua_, table, size + 1) != LUA_TNIL; lua_pop(lua_, 1))
      ++size;
    reply_.begin_array(size);
    for (lua_Integer index = 1; index <= size; ++index) {
      lua_rawgeti(lua_, table, index);
      write(depth + 1);
    }
  }

  lua_State* lua_;
  interpreter& interpreter_;
  reply_sink& reply_;
  std::size_t bytes_ = 0;
};

} // namespace

std::expected<void, error> write_result(lua_State* lua, reply_sink& reply) {
  if (lua_istable(lua, -1)) {
    if (push_raw_field(lua, -1, "err") == LUA_TSTRING)
      return error{errc::scripted, get_text(lua, -1)};
    lua_pop(lua, 1);
  }
  result_writer{lua, reply}.write(0);
  return {};
}

} // namespace troupe
