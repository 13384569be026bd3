#include "scripting/registration.hpp"

#include "scripting/interpreter.hpp"
#include "store/base/bytes.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>

namespace troupe {

namespace {

std::expected<script_flags, error> read_flags(lua_State* lua) {
  if (!lua_istable(lua, -1))
    return error{"flags argument to redis.register_function must be a table representing function "
                 "flags"};
  script_flags flags;
  for (lua_Integer index = 1; lua_rawgeti(lua, -1, index) != LUA_TNIL; ++index, lua_pop(lua, 1))
    if (!flags.set(get_text(lua, -1)))
      return error{"unknown flag given"};
  lua_pop(lua, 1);
  return flags;
}

std::expected<callable, error> read_named_arguments(lua_State* lua) {
  if (!lua_istable(lua, 1))
    return error{"calling redis.register_function with a single argument is only applicable to Lua "
                 "table (representing named arguments)."};
  callable function;
  bool has_name = false;
  bool has_code = false;
  for (lua_pushnil(lua); lua_next(lua, 1) != 0; lua_settop(lua, 2)) {
    const std::string_view key = lua_type(lua, 2) == LUA_TSTRING ? get_text(lua, 2) : "";
    const auto require = [&](int type) -> std::expected<void, error> {
      if (lua_type(lua, 3) == type)
        return {};
      return make_error("{} argument given to redis.register_function must be a {}", key,
                        lua_typename(lua, type));
    };
    if (equals_ignore_case(key, "FUNCTION_NAME")) {
      TRY(require(LUA_TSTRING));
      function.name = get_text(lua, 3);
      has_name = true;
    } else if (equals_ignore_case(key, "DESCRIPTION")) {
      TRY(require(LUA_TSTRING));
      function.description = get_text(lua, 3);
    } else if (equals_ignore_case(key, "CALLBACK")) {
      TRY(require(LUA_TFUNCTION));
      function.code = lua_function{lua};
      has_code = true;
    } else if (equals_ignore_case(key, "FLAGS")) {
      function.flags = TRY(read_flags(lua));
    } else {
      return error{"unknown argument given to redis.register_function"};
    }
  }
  if (!has_name || !has_code)
    return make_error("redis.register_function must get a {} argument",
                      has_name ? "callback" : "function name");
  return function;
}

std::expected<callable, error> read_arguments(lua_State* lua) {
  if (lua_gettop(lua) == 1)
    return read_named_arguments(lua);
  if (lua_gettop(lua) != 2)
    return error{"wrong number of arguments to redis.register_function"};
  if (lua_isstring(lua, 1) == 0)
    return error{"first argument to redis.register_function must be a string"};
  if (!lua_isfunction(lua, 2))
    return error{"second argument to redis.register_function must be a function"};
  return callable{.name = std::string{get_text(lua, 1)}, .code = lua_function{lua}};
}

std::expected<void, error> try_register_function(lua_State* lua) {
  auto* host = dynamic_cast<registration*>(interpreter::from_state(lua).run.host);
  if (host == nullptr)
    return error{"redis.register_function can only be called on FUNCTION LOAD command"};
  return host->add(TRY(read_arguments(lua)));
}

} // namespace

std::expected<void, error> check_function_name(std::string_view name) {
  const auto allowed = [](char character) {
    return absl::ascii_isalnum(character) || character == '_';
  };
  if (!name.empty() && std::ranges::all_of(name, allowed))
    return {};
  return error{"Library names can only contain letters, numbers, or underscores(_) and must be at "
               "least one character long"};
}

std::string make_function_key(std::string_view name) {
  return absl::AsciiStrToLower({name.data(), name.size()});
}

std::expected<void, error> registration::add(callable function) {
  TRY(check_function_name(function.name));
  if (!names_.insert(make_function_key(function.name)).second)
    return error{"Function already exists in the library"};
  function.is_function = true;
  functions.push_back(std::move(function));
  return {};
}

void registration::call(arguments /*args*/, reply_sink& reply) {
  reply.write_error_reply(error{"commands cannot be called while a library loads"});
}

std::expected<void, error> registration::check_interrupt(std::chrono::milliseconds elapsed) {
  if (elapsed > timeout_)
    return error{"FUNCTION LOAD timeout"};
  return {};
}

int register_function(lua_State* lua) {
  if (const auto result = try_register_function(lua); !result)
    raise_error(lua, "{}", result.error().message());
  return 0;
}

} // namespace troupe
