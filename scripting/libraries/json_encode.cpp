#include "scripting/dialect/numbers.hpp"
#include "scripting/libraries/libraries.hpp"
#include "scripting/libraries/table_builder.hpp"

#include <cmath>

namespace troupe {

namespace {

/// Produces the same bytes as Redis's cjson, since scripts compare and hash them.
class json_writer {
public:
  explicit json_writer(lua_State* lua)
      : lua_(lua), interpreter_(interpreter::from_state(lua)), settings_(interpreter_.run.json),
        out_(interpreter_.encoded) {}

  /// Writes the value on top of the stack, and pops it.
  void write(int depth) {
    interpreter_.charge_steps(lua_);
    interpreter_.check_size(lua_, out_.size());
    const int type = lua_type(lua_, -1);
    if (type == LUA_TSTRING)
      write_string(get_text(lua_, -1));
    else if (type == LUA_TNUMBER)
      write_number(lua_tonumber(lua_, -1));
    else if (type == LUA_TTABLE)
      write_table(lua_gettop(lua_), depth + 1);
    else if (type == LUA_TBOOLEAN)
      out_ += lua_toboolean(lua_, -1) != 0 ? "true" : "false";
    else if (type == LUA_TNIL || type == LUA_TLIGHTUSERDATA)
      out_ += "null";
    else
      raise_serialise_error(-1, "type not supported");
    lua_pop(lua_, 1);
  }

private:
  [[noreturn]] void raise_serialise_error(int index, std::string_view reason) {
    raise_error(lua_, "Cannot serialise {}: {}", luaL_typename(lua_, index), reason);
  }

  void write_string(std::string_view text) {
    constexpr std::string_view special = "\"\\/\b\f\n\r\t";
    constexpr std::string_view escape_letters = "\"\\/bfnrt";
    out_ += '"';
    std::size_t copied = 0;
    for (std::size_t offset = 0; offset < text.size(); ++offset) {
      const unsigned char byte = text[offset];
      if (byte >= ' ' && byte != '"' && byte != '\\' && byte != '/' && byte != 0x7f) [[likely]]
        continue;
      out_ += text.substr(copied, offset - copied);
      copied = offset + 1;
      if (const std::size_t known = special.find(text[offset]); known != std::string_view::npos)
        out_ += {'\\', escape_letters[known]};
      else
        out_ += fmt::format("\\u{:04x}", byte);
      interpreter_.charge_steps(lua_);
      interpreter_.check_size(lua_, out_.size());
    }
    out_ += text.substr(copied);
    out_ += '"';
  }

  void write_number(double value) {
    if (std::isfinite(value) || settings_.encode_invalid_numbers == json_settings::as_literal)
      out_ += lua_number_text{std::isnan(value) ? NAN : value, settings_.number_precision};
    else if (settings_.encode_invalid_numbers == json_settings::as_null)
      out_ += "null";
    else
      raise_error(lua_, "Cannot serialise number: must not be NaN or Inf");
  }

  void write_table(int table, int depth) {
    if (depth > settings_.encode_max_depth || lua_checkstack(lua_, 8) == 0)
      raise_error(lua_, "Cannot serialise, excessive nesting ({})", depth);
    const array_shape shape = get_array_shape(lua_, table).value_or(array_shape{});
    const bool sparse = settings_.sparse_ratio > 0 && shape.max_index > settings_.sparse_safe &&
                        shape.max_index > shape.count * settings_.sparse_ratio;
    if (sparse && !settings_.convert_sparse)
      raise_serialise_error(table, "excessively sparse array");
    if (sparse || shape.count == 0)
      return write_object(table, depth);
    for (lua_Integer index = 1; index <= shape.max_index; ++index) {
      out_ += index == 1 ? '[' : ',';
      lua_rawgeti(lua_, table, index);
      write(depth);
    }
    out_ += ']';
  }

  void write_object(int table, int depth) {
    out_ += '{';
    lua_pushnil(lua_);
    for (bool first = true; lua_next(lua_, table) != 0; first = false) {
      if (!first)
        out_ += ',';
      if (const int type = lua_type(lua_, -2); type == LUA_TSTRING) {
        write_string(get_text(lua_, -2));
      } else if (type == LUA_TNUMBER) {
        out_ += '"';
        write_number(lua_tonumber(lua_, -2));
        out_ += '"';
      } else {
        raise_serialise_error(-2, "table key must be a number or string");
      }
      out_ += ':';
      write(depth);
    }
    out_ += '}';
  }

  lua_State* lua_;
  interpreter& interpreter_;
  const json_settings& settings_;
  std::string& out_;
};

} // namespace

int encode_json(lua_State* lua) {
  luaL_argcheck(lua, lua_gettop(lua) == 1, 1, "expected 1 argument");
  interpreter& vm = interpreter::from_state(lua);
  vm.encoded.clear();
  json_writer{lua}.write(0);
  push_text(lua, vm.encoded);
  if (!vm.run.json.keep_buffer)
    std::string{}.swap(vm.encoded);
  return 1;
}

} // namespace troupe
