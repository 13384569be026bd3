// The table `cjson`, and its settings, which last until the script ends.

#include "scripting/interpreter.hpp"
#include "scripting/libraries/libraries.hpp"

namespace troupe {

namespace {

constexpr int max_json_depth = 10'000;

json_settings& get_json_settings(lua_State* lua) {
  return interpreter::from_state(lua).run.json;
}

// Each of these takes a new value from an argument, if there is one, and pushes the setting.

int update_integer_setting(lua_State* lua, int index, int& setting, int min_value, int max_value) {
  const lua_Integer value = luaL_optinteger(lua, index, setting);
  if (value < min_value || value > max_value)
    luaL_argerror(lua, index,
                  lua_pushfstring(lua, "expected integer between %d and %d", min_value, max_value));
  return push_number(lua, setting = static_cast<int>(value));
}

int update_boolean_setting(lua_State* lua, int index, bool& setting) {
  constexpr const char* choices[] = {"off", "on", nullptr};
  if (lua_isboolean(lua, index))
    setting = lua_toboolean(lua, index) != 0;
  else if (!lua_isnoneornil(lua, index))
    setting = luaL_checkoption(lua, index, nullptr, choices) == 1;
  lua_pushboolean(lua, setting ? 1 : 0);
  return 1;
}

template <int json_settings::* Setting, int Max>
int configure_integer(lua_State* lua) {
  return update_integer_setting(lua, 1, get_json_settings(lua).*Setting, 1, Max);
}

template <bool json_settings::* Setting>
int configure_boolean(lua_State* lua) {
  return update_boolean_setting(lua, 1, get_json_settings(lua).*Setting);
}

int configure_sparse_arrays(lua_State* lua) {
  json_settings& settings = get_json_settings(lua);
  lua_settop(lua, 3);
  update_boolean_setting(lua, 1, settings.convert_sparse);
  update_integer_setting(lua, 2, settings.sparse_ratio, 0, INT32_MAX);
  update_integer_setting(lua, 3, settings.sparse_safe, 0, INT32_MAX);
  return 3;
}

int configure_invalid_numbers(lua_State* lua) {
  auto& setting = get_json_settings(lua).encode_invalid_numbers;
  if (lua_isnoneornil(lua, 1) ? setting == json_settings::as_null : get_text(lua, 1) == "null") {
    setting = json_settings::as_null;
    return push_text(lua, "null");
  }
  bool is_enabled = setting == json_settings::as_literal;
  update_boolean_setting(lua, 1, is_enabled);
  setting = is_enabled ? json_settings::as_literal : json_settings::as_error;
  return 1;
}

int create_json_library(lua_State* lua) {
  push_json_library(lua);
  return 1;
}

} // namespace

void push_json_library(lua_State* lua) {
  lua_newtable(lua);
  add_functions(
      lua,
      {{"encode", guarded<encode_json>},
       {"decode", guarded<decode_json>},
       {"encode_max_depth", configure_integer<&json_settings::encode_max_depth, max_json_depth>},
       {"decode_max_depth", configure_integer<&json_settings::decode_max_depth, max_json_depth>},
       {"encode_number_precision", configure_integer<&json_settings::number_precision, 14>},
       {"encode_keep_buffer", configure_boolean<&json_settings::keep_buffer>},
       {"decode_invalid_numbers", configure_boolean<&json_settings::decode_invalid_numbers>},
       {"encode_invalid_numbers", configure_invalid_numbers},
       {"encode_sparse_array", configure_sparse_arrays},
       {"new", create_json_library}});
  lua_pushlightuserdata(lua, nullptr);
  lua_setfield(lua, -2, "null");
}

} // namespace troupe
