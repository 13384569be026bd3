// The linker's --wrap redirects these Lua 5.4 internals here to get Lua 5.1 behaviour: every
// numeral is a double, and every number is formatted with 14 digits.

#include "scripting/dialect/overrides.hpp"

#include "scripting/dialect/numbers.hpp"

#include <cmath>
#include <cstring>
#include <new>

static_assert(LUA_VERSION_NUM == 504, "tagged_value is the layout of Lua 5.4's TValue");

namespace troupe {

struct tagged_value {
  enum : unsigned char {
    integer_tag = LUA_TNUMBER,
    float_tag = LUA_TNUMBER | 1 << 4,
    short_string_tag = LUA_TSTRING | 1 << 6,
  };

  union {
    void* object;
    lua_Integer integer;
    lua_Number number;
  };
  unsigned char tag;
};

void* lua_intern(lua_State*, const char*, std::size_t) asm("_Z12luaS_newlstrP9lua_StatePKcm");
void* lua_intern_original(lua_State*, const char*) asm("__real__Z8luaS_newP9lua_StatePKc");
const char* lua_tolstring_original(lua_State*, int, std::size_t*) asm("__real_luaL_tolstring");

std::size_t read_numeral(const char*, tagged_value*) asm("__wrap__Z12luaO_str2numPKcP6TValue");
void number_to_string(lua_State*, tagged_value*) asm("__wrap__Z13luaO_tostringP9lua_StateP6TValue");
void* intern_c_string(lua_State*, const char*) asm("__wrap__Z8luaS_newP9lua_StatePKc");
const char* convert_to_string(lua_State*, int, std::size_t*) asm("__wrap_luaL_tolstring");
lua_Integer check_integer(lua_State*, int) asm("__wrap_luaL_checkinteger");
lua_Integer get_optional_integer(lua_State*, int, lua_Integer) asm("__wrap_luaL_optinteger");
double compute_modulo(double, double) asm("troupe_lua_modulo");

namespace {

constinit thread_local bool reserving_keywords = false;

} // namespace

std::size_t read_numeral(const char* text, tagged_value* result) {
  const auto value = parse_lua_number(text);
  if (!value)
    return 0;
  result->number = *value;
  result->tag = tagged_value::float_tag;
  return std::strlen(text) + 1;
}

void number_to_string(lua_State* lua, tagged_value* value) {
  const lua_number_text digits{value->tag == tagged_value::integer_tag
                                   ? static_cast<lua_Number>(value->integer)
                                   : value->number};
  const std::string_view text = digits;
  value->object = lua_intern(lua, text.data(), text.size());
  value->tag = tagged_value::short_string_tag;
}

/// Reserves a keyword that cannot occur in source instead of `goto`, which stays an identifier.
void* intern_c_string(lua_State* lua, const char* text) {
  const bool replaced = reserving_keywords && std::strcmp(text, "goto") == 0;
  return lua_intern_original(lua, replaced ? "go to" : text);
}

const char* convert_to_string(lua_State* lua, int index, std::size_t* size) {
  if (lua_type(lua, index) != LUA_TNUMBER)
    return lua_tolstring_original(lua, index, size);
  lua_pushvalue(lua, index);
  return lua_tolstring(lua, -1, size);
}

lua_Integer check_integer(lua_State* lua, int index) {
  return truncate_to_int64(luaL_checknumber(lua, index));
}

lua_Integer get_optional_integer(lua_State* lua, int index, lua_Integer default_value) {
  return lua_isnoneornil(lua, index) ? default_value : check_integer(lua, index);
}

/// Lua 5.1's formula, which never gives -0 and rounds where `fmod` is exact.
double compute_modulo(double dividend, double divisor) {
  return dividend - std::floor(dividend / divisor) * divisor;
}

lua_State* new_lua51_state(lua_Alloc allocator, void* context) {
  reserving_keywords = true;
  lua_State* lua = lua_newstate(allocator, context);
  reserving_keywords = false;
  if (lua == nullptr)
    throw std::bad_alloc{};
  return lua;
}

} // namespace troupe
