#include "scripting/libraries/libraries.hpp"
#include "scripting/libraries/pattern.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <cstring>

namespace troupe {

namespace {

/// Removes a leading `^`. Returns true if there was one.
bool take_anchor(std::string_view& pattern) {
  const bool anchored = pattern.starts_with('^');
  pattern.remove_prefix(anchored ? 1 : 0);
  return anchored;
}

int push_no_match(lua_State* lua) {
  lua_pushnil(lua);
  return 1;
}

template <bool ReturnsPosition>
int search_pattern(lua_State* lua) {
  const std::string_view text = check_text(lua, 1);
  std::string_view pattern = check_text(lua, 2);
  const lua_Integer from = luaL_optinteger(lua, 3, 1);
  std::size_t start =
      std::clamp<lua_Integer>(from < 0 ? std::ssize(text) + from : from - 1, 0, std::ssize(text));
  if (ReturnsPosition && (lua_toboolean(lua, 4) != 0 ||
                          pattern.find_first_of("^$*+?.([%-") == std::string_view::npos)) {
    interpreter::from_state(lua).charge_steps(lua, text.size() / 64);
    const void* found =
        memmem(text.data() + start, text.size() - start, pattern.data(), pattern.size());
    if (found == nullptr)
      return push_no_match(lua);
    start = static_cast<const char*>(found) - text.data();
    push_number(lua, start + 1);
    return 1 + push_number(lua, start + pattern.size());
  }
  const std::size_t last_start = take_anchor(pattern) ? start : text.size();
  for (pattern_matcher matcher{lua, text, pattern}; start <= last_start; ++start) {
    if (!matcher.matches_at(start))
      continue;
    if (!ReturnsPosition)
      return matcher.push_captures();
    push_number(lua, start + 1);
    push_number(lua, matcher.end());
    return 2 + (matcher.has_captures() ? matcher.push_captures() : 0);
  }
  return push_no_match(lua);
}

/// Its upvalues are the text, the pattern and the next start offset.
int find_next_match(lua_State* lua) {
  const std::string_view text = get_text(lua, lua_upvalueindex(1));
  pattern_matcher matcher{lua, text, get_text(lua, lua_upvalueindex(2))};
  for (std::size_t start = lua_tointeger(lua, lua_upvalueindex(3)); start <= text.size(); ++start) {
    if (matcher.matches_at(start)) {
      lua_pushinteger(lua, static_cast<lua_Integer>(std::max(matcher.end(), start + 1)));
      lua_replace(lua, lua_upvalueindex(3));
      return matcher.push_captures();
    }
  }
  return 0;
}

int create_match_iterator(lua_State* lua) {
  check_text(lua, 1);
  check_text(lua, 2);
  lua_settop(lua, 2);
  lua_pushinteger(lua, 0);
  lua_pushcclosure(lua, guarded<find_next_match>, 3);
  return 1;
}

void add_text(luaL_Buffer& out, std::string_view text) {
  luaL_addlstring(&out, text.data(), text.size());
}

void add_template(lua_State* lua, luaL_Buffer& out, const pattern_matcher& matcher) {
  const std::string_view format_text = get_text(lua, 3);
  interpreter::from_state(lua).charge_steps(lua, format_text.size());
  for (std::size_t offset = 0; offset < format_text.size(); ++offset) {
    const bool escaped = format_text[offset] == '%';
    offset += escaped ? 1 : 0;
    const char character = offset < format_text.size() ? format_text[offset] : '\0';
    if (!escaped || !absl::ascii_isdigit(character)) {
      luaL_addchar(&out, character);
    } else if (character == '0') {
      add_text(out, matcher.matched());
    } else {
      matcher.push_capture(character - '1');
      luaL_addvalue(&out);
    }
  }
}

void add_replacement(lua_State* lua, luaL_Buffer& out, const pattern_matcher& matcher) {
  if (lua_isstring(lua, 3) != 0)
    return add_template(lua, out, matcher);
  if (lua_istable(lua, 3)) {
    matcher.push_capture(0);
    lua_gettable(lua, 3);
  } else {
    lua_pushvalue(lua, 3);
    lua_call(lua, matcher.push_captures(), 1);
  }
  if (lua_isstring(lua, -1) != 0)
    return luaL_addvalue(&out);
  if (lua_toboolean(lua, -1) != 0)
    raise_error(lua, "invalid replacement value (a {})", luaL_typename(lua, -1));
  lua_pop(lua, 1);
  add_text(out, matcher.matched());
}

int substitute_pattern(lua_State* lua) {
  const std::string_view text = check_text(lua, 1);
  std::string_view pattern = check_text(lua, 2);
  luaL_argcheck(lua, lua_isstring(lua, 3) || lua_istable(lua, 3) || lua_isfunction(lua, 3), 3,
                "string/function/table expected");
  const lua_Integer max_count = luaL_optinteger(lua, 4, LUA_MAXINTEGER);
  const std::size_t last_start = take_anchor(pattern) ? 0 : text.size();
  pattern_matcher matcher{lua, text, pattern};
  luaL_Buffer out;
  luaL_buffinit(lua, &out);
  lua_Integer count = 0;
  std::size_t copied = 0;
  for (std::size_t start = 0; start <= last_start && count < max_count;) {
    if (matcher.matches_at(start)) {
      ++count;
      add_text(out, text.substr(copied, start - copied));
      add_replacement(lua, out, matcher);
      copied = matcher.end();
    }
    start = std::max(copied, start + 1);
  }
  add_text(out, text.substr(copied));
  luaL_pushresult(&out);
  return 1 + push_number(lua, count);
}

/// The standard `string.rep` loops for the full count even if the string is empty.
int repeat_string(lua_State* lua) {
  lua_settop(lua, 2);
  return check_text(lua, 1).empty() ? push_text(lua, "") : call_original(lua);
}

/// `%s` and `%q` take only strings and numbers, so that a missing value never becomes "nil".
int format_values(lua_State* lua) {
  const std::string_view format_text = check_text(lua, 1);
  int argument = 1;
  for (std::size_t offset = format_text.find('%'); offset < format_text.size();
       offset = format_text.find('%', offset + 1)) {
    offset = format_text.find_first_not_of("-+ #.0123456789", offset + 1);
    if (offset == std::string_view::npos)
      break;
    argument += format_text[offset] == '%' ? 0 : 1;
    if (format_text[offset] == 's' || format_text[offset] == 'q')
      check_text(lua, std::min(argument, lua_gettop(lua) + 1));
  }
  return call_original(lua);
}

int push_bytes_as_doubles(lua_State* lua) {
  const int count = call_original(lua);
  luaL_checkstack(lua, 1, "string slice too long");
  for (int index = -count; index < 0; ++index) {
    push_number(lua, lua_tointeger(lua, index));
    lua_replace(lua, index - 1);
  }
  return count;
}

} // namespace

void push_string_library(lua_State* lua) {
  push_standard_functions(
      lua, luaopen_string,
      {"byte", "char", "dump", "format", "len", "lower", "rep", "reverse", "sub", "upper"});
  replace_function(lua, "byte", push_bytes_as_doubles);
  replace_function(lua, "format", format_values);
  replace_function(lua, "rep", repeat_string);
  add_functions(lua, {{"find", guarded<search_pattern<true>>},
                      {"match", guarded<search_pattern<false>>},
                      {"gmatch", create_match_iterator},
                      {"gfind", create_match_iterator},
                      {"gsub", guarded<substitute_pattern>}});
}

} // namespace troupe
