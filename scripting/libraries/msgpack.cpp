// `cmsgpack`.

#include "scripting/dialect/numbers.hpp"
#include "scripting/libraries/libraries.hpp"
#include "scripting/libraries/table_builder.hpp"

#include <msgpack/null_visitor.hpp>
#include <msgpack/pack.hpp>
#include <msgpack/unpack.hpp>

#include <bit>
#include <cfloat>
#include <cmath>
#include <concepts>

namespace troupe {

namespace {

/// Deeper tables are packed as nil, which also terminates cycles.
constexpr int max_packed_depth = 16;
constexpr std::size_t max_unpacked_depth = 1000;

class value_packer {
public:
  explicit value_packer(lua_State* lua) : lua_(lua), interpreter_(interpreter::from_state(lua)) {}

  /// Packs the value on top of the stack, and pops it.
  void pack(int depth) {
    interpreter_.charge_steps(lua_);
    interpreter_.check_size(lua_, interpreter_.encoded.size());
    const int type = lua_type(lua_, -1);
    if (type == LUA_TSTRING) {
      const std::string_view text = get_text(lua_, -1);
      packer_.pack_str(text.size()).pack_str_body(text.data(), text.size());
    } else if (type == LUA_TNUMBER) {
      pack_number(lua_tonumber(lua_, -1));
    } else if (type == LUA_TBOOLEAN) {
      lua_toboolean(lua_, -1) != 0 ? packer_.pack_true() : packer_.pack_false();
    } else if (type == LUA_TTABLE && depth < max_packed_depth) {
      pack_table(lua_gettop(lua_), depth + 1);
    } else {
      packer_.pack_nil();
    }
    lua_pop(lua_, 1);
  }

  /// The output callback of `packer_`.
  void write(const char* bytes, std::size_t size) { interpreter_.encoded.append(bytes, size); }

private:
  void pack_number(double value) {
    if (static_cast<double>(truncate_to_int64(value)) == value)
      packer_.pack_int64(truncate_to_int64(value));
    else if (std::isinf(value) ||
             (std::abs(value) <= FLT_MAX && static_cast<float>(value) == value))
      pack_real('\xca', std::bit_cast<std::uint32_t>(static_cast<float>(value)));
    else
      pack_real('\xcb', std::bit_cast<std::uint64_t>(value));
  }

  /// msgpack-c would encode an integral value as an integer, and overflows on 2^64.
  void pack_real(char tag, std::unsigned_integral auto bits) {
    const auto big_endian = std::byteswap(bits);
    write(&tag, 1);
    write(reinterpret_cast<const char*>(&big_endian), sizeof(big_endian));
  }

  void pack_table(int table, int depth) {
    luaL_checkstack(lua_, 4, "table is nested too deeply");
    if (const auto shape = get_array_shape(lua_, table);
        shape && shape->count == shape->max_index) {
      packer_.pack_array(shape->count);
      for (lua_Integer index = 1; index <= shape->count; ++index) {
        lua_rawgeti(lua_, table, index);
        pack(depth);
      }
      return;
    }
    std::uint32_t size = 0;
    for (lua_pushnil(lua_); lua_next(lua_, table) != 0; lua_pop(lua_, 1))
      ++size;
    packer_.pack_map(size);
    for (lua_pushnil(lua_); lua_next(lua_, table) != 0;) {
      lua_pushvalue(lua_, -2);
      pack(depth);
      pack(depth);
    }
  }

  lua_State* lua_;
  interpreter& interpreter_;
  msgpack::packer<value_packer> packer_{*this};
};

class value_visitor : public msgpack::null_visitor {
public:
  explicit value_visitor(lua_State* lua) : lua_(lua), tables_(lua) {}

  bool visit_nil() {
    lua_pushnil(lua_);
    return add_value();
  }
  bool visit_boolean(bool value) {
    lua_pushboolean(lua_, value ? 1 : 0);
    return add_value();
  }
  bool visit_positive_integer(std::uint64_t value) { return visit_float64(double(value)); }
  bool visit_negative_integer(std::int64_t value) { return visit_float64(double(value)); }
  bool visit_float32(float value) { return visit_float64(value); }
  bool visit_float64(double value) {
    push_number(lua_, value);
    return add_value();
  }
  bool visit_str(const char* bytes, std::uint32_t size) {
    push_text(lua_, {bytes, size});
    return add_value();
  }
  bool visit_bin(const char* bytes, std::uint32_t size) { return visit_str(bytes, size); }
  bool visit_ext(const char* /*bytes*/, std::uint32_t /*size*/) { raise_format_error(); }
  bool start_array(std::uint32_t /*size*/) { return start_table(false); }
  bool start_map(std::uint32_t /*size*/) { return start_table(true); }
  bool end_map() { return end_array(); }
  bool end_array() {
    tables_.close();
    return add_value();
  }
  void parse_error(std::size_t /*parsed*/, std::size_t /*failed_at*/) { raise_format_error(); }

private:
  [[noreturn]] void raise_format_error() { raise_error(lua_, "Bad data format in input."); }

  bool add_value() {
    tables_.add();
    return true;
  }
  bool start_table(bool is_map) {
    if (tables_.depth() == max_unpacked_depth)
      raise_error(lua_, "too many nested data structures");
    tables_.open(is_map);
    return true;
  }

  lua_State* lua_;
  table_builder tables_;
};

int pack(lua_State* lua) {
  const int count = lua_gettop(lua);
  luaL_argcheck(lua, count > 0, 0, "MessagePack pack needs input.");
  std::string& out = interpreter::from_state(lua).encoded;
  out.clear();
  value_packer packer{lua};
  for (int index = 1; index <= count; ++index) {
    lua_pushvalue(lua, index);
    packer.pack(0);
  }
  return push_text(lua, out);
}

/// Leaves argument 1 and up to `max_count` values decoded from it. Returns the next offset, or -1
/// at the end.
lua_Integer unpack_values(lua_State* lua, lua_Integer max_count, lua_Integer first) {
  const std::string_view data = check_text(lua, 1);
  if (first < 0 || max_count < 0)
    raise_error(lua, "Invalid request to unpack with offset of {} and limit of {}.", first,
                max_count);
  if (first > std::ssize(data))
    raise_error(lua, "Start offset {} greater than input length {}.", first, data.size());
  lua_settop(lua, 1);
  std::size_t offset = first;
  for (value_visitor visitor{lua}; max_count > 0 && offset < data.size(); --max_count) {
    luaL_checkstack(lua, 4, "too many return values at once; use unpack_one or unpack_limit");
    if (!msgpack::parse(data.data(), data.size(), offset, visitor))
      raise_error(lua, "Missing bytes in input.");
  }
  return offset == data.size() ? -1 : static_cast<lua_Integer>(offset);
}

int unpack_all(lua_State* lua) {
  unpack_values(lua, LUA_MAXINTEGER, 0);
  return lua_gettop(lua) - 1;
}

int unpack_after_offset(lua_State* lua, lua_Integer max_count, lua_Integer first) {
  push_number(lua, unpack_values(lua, max_count, first));
  lua_replace(lua, 1);
  return lua_gettop(lua);
}

int unpack_one(lua_State* lua) {
  return unpack_after_offset(lua, 1, luaL_optinteger(lua, 2, 0));
}

int unpack_limited(lua_State* lua) {
  return unpack_after_offset(lua, luaL_checkinteger(lua, 2), luaL_optinteger(lua, 3, 0));
}

} // namespace

void push_msgpack_library(lua_State* lua) {
  lua_newtable(lua);
  add_functions(lua, {{"pack", guarded<pack>},
                      {"unpack", guarded<unpack_all>},
                      {"unpack_one", guarded<unpack_one>},
                      {"unpack_limit", guarded<unpack_limited>}});
}

} // namespace troupe
