// `math` as in Lua 5.1, where every result is a double, and `bit`, which works on 32 bits.

#include "scripting/interpreter.hpp"
#include "scripting/libraries/libraries.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <functional>

namespace troupe {

namespace {

template <double (*Function)(double)>
int apply_unary(lua_State* lua) {
  return push_number(lua, Function(luaL_checknumber(lua, 1)));
}

template <double (*Function)(double, double)>
int apply_binary(lua_State* lua) {
  return push_number(lua, Function(luaL_checknumber(lua, 1), luaL_checknumber(lua, 2)));
}

/// String arguments are also compared as numbers.
template <class Compare>
int find_extremum(lua_State* lua) {
  double best = luaL_checknumber(lua, 1);
  for (int index = 2; index <= lua_gettop(lua); ++index)
    if (const double value = luaL_checknumber(lua, index); Compare{}(value, best))
      best = value;
  return push_number(lua, best);
}

int split_fraction(lua_State* lua) {
  double integer_part = 0;
  const double fraction = std::modf(luaL_checknumber(lua, 1), &integer_part);
  return push_number(lua, integer_part) + push_number(lua, fraction);
}

int split_exponent(lua_State* lua) {
  int exponent = 0;
  push_number(lua, std::frexp(luaL_checknumber(lua, 1), &exponent));
  return 1 + push_number(lua, exponent);
}

int scale_by_exponent(lua_State* lua) {
  return push_number(lua, std::scalbln(luaL_checknumber(lua, 1), luaL_checkinteger(lua, 2)));
}

/// A seed produces the same sequence as in Redis, that of `srand48`.
int seed_random(lua_State* lua) {
  const auto seed = static_cast<std::uint32_t>(luaL_checkinteger(lua, 1));
  interpreter::from_state(lua).run.rand48_state = {0x330e, static_cast<unsigned short>(seed),
                                                   static_cast<unsigned short>(seed >> 16)};
  return 0;
}

int generate_random(lua_State* lua) {
  interpreter& vm = interpreter::from_state(lua);
  const std::uint64_t sample = vm.run.rand48_state
                                   ? nrand48(vm.run.rand48_state->data()) % INT32_MAX
                                   : vm.random.next_below(INT32_MAX);
  const double fraction = static_cast<double>(sample) / INT32_MAX;
  const int count = lua_gettop(lua);
  if (count == 0)
    return push_number(lua, fraction);
  if (count > 2)
    raise_error(lua, "wrong number of arguments");
  const double low = count == 2 ? std::trunc(luaL_checknumber(lua, 1)) : 1;
  const double high = std::trunc(luaL_checknumber(lua, count));
  luaL_argcheck(lua, low <= high, count, "interval is empty");
  return push_number(lua, std::floor(fraction * (high - low + 1)) + low);
}

/// An argument rounded to the nearest integer, modulo 2^32.
std::uint32_t check_uint32(lua_State* lua, int index) {
  constexpr double shift_to_low_bits = 0x1.8p52;
  return std::bit_cast<std::uint64_t>(luaL_checknumber(lua, index) + shift_to_low_bits);
}

int push_bits(lua_State* lua, std::uint32_t bits) {
  return push_number(lua, static_cast<std::int32_t>(bits));
}

template <class Operation>
int fold_bits(lua_State* lua) {
  std::uint32_t bits = check_uint32(lua, 1);
  for (int index = 2; index <= lua_gettop(lua); ++index)
    bits = Operation{}(bits, check_uint32(lua, index));
  return push_bits(lua, bits);
}

std::uint32_t shift_left(std::uint32_t bits, int bit_count) {
  return bits << bit_count;
}

template <class Integer>
std::uint32_t shift_right(std::uint32_t bits, int bit_count) {
  return static_cast<Integer>(bits) >> bit_count;
}

template <auto Shift>
int shift_bits(lua_State* lua) {
  return push_bits(lua, Shift(check_uint32(lua, 1), static_cast<int>(check_uint32(lua, 2) % 32)));
}

int to_hex(lua_State* lua) {
  const std::int64_t width =
      lua_isnone(lua, 2) ? 8 : static_cast<std::int32_t>(check_uint32(lua, 2));
  const std::uint32_t bits = check_uint32(lua, 1);
  const std::string digits = width < 0 ? fmt::format("{:08X}", bits) : fmt::format("{:08x}", bits);
  return push_text(lua, digits.substr(8 - std::min<std::int64_t>(std::abs(width), 8)));
}

} // namespace

void push_math_library(lua_State* lua) {
  push_standard_functions(
      lua, luaopen_math,
      {"acos", "asin", "cos", "deg", "exp", "huge", "pi", "rad", "sin", "sqrt", "tan"});
  add_functions(lua, {{"abs", apply_unary<::fabs>},
                      {"atan", apply_unary<::atan>},
                      {"atan2", apply_binary<::atan2>},
                      {"ceil", apply_unary<::ceil>},
                      {"cosh", apply_unary<::cosh>},
                      {"floor", apply_unary<::floor>},
                      {"fmod", apply_binary<::fmod>},
                      {"frexp", split_exponent},
                      {"ldexp", scale_by_exponent},
                      {"log", apply_unary<::log>},
                      {"log10", apply_unary<::log10>},
                      {"max", find_extremum<std::greater<>>},
                      {"min", find_extremum<std::less<>>},
                      {"mod", apply_binary<::fmod>},
                      {"modf", split_fraction},
                      {"pow", apply_binary<::pow>},
                      {"random", guarded<generate_random>},
                      {"randomseed", seed_random},
                      {"sinh", apply_unary<::sinh>},
                      {"tanh", apply_unary<::tanh>}});
}

void push_bit_library(lua_State* lua) {
  lua_newtable(lua);
  add_functions(
      lua,
      {{"tobit", [](lua_State* in) { return push_bits(in, check_uint32(in, 1)); }},
       {"bnot", [](lua_State* in) { return push_bits(in, ~check_uint32(in, 1)); }},
       {"bswap", [](lua_State* in) { return push_bits(in, std::byteswap(check_uint32(in, 1))); }},
       {"band", fold_bits<std::bit_and<>>},
       {"bor", fold_bits<std::bit_or<>>},
       {"bxor", fold_bits<std::bit_xor<>>},
       {"lshift", shift_bits<shift_left>},
       {"rshift", shift_bits<shift_right<std::uint32_t>>},
       {"arshift", shift_bits<shift_right<std::int32_t>>},
       {"rol", shift_bits<std::rotl<std::uint32_t>>},
       {"ror", shift_bits<std::rotr<std::uint32_t>>},
       {"tohex", guarded<to_hex>}});
}

} // namespace troupe
