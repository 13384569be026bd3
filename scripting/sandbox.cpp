#include "scripting/sandbox.hpp"

#include "scripting/interpreter.hpp"
#include "scripting/libraries/libraries.hpp"
#include "scripting/read_only.hpp"
#include "scripting/registration.hpp"
#include "scripting/script_result.hpp"
#include "store/base/expect.hpp"

namespace troupe {

namespace {

constexpr std::pair<const char*, void (*)(lua_State*)> libraries[] = {
    {"bit", push_bit_library},          {"cjson", push_json_library},
    {"cmsgpack", push_msgpack_library}, {"coroutine", push_coroutine_library},
    {"math", push_math_library},        {"os", push_os_library},
    {"string", push_string_library},    {"struct", push_struct_library},
    {"table", push_table_library}};

/// Stores the table on top of the stack as a read-only field of the table below it.
void add_library(lua_State* lua, const char* name) {
  make_read_only(lua);
  lua_setfield(lua, -2, name);
}

/// Makes strings use the `string` library of the globals on top of the stack, and hides their
/// metatable.
void protect_string_methods(lua_State* lua) {
  const int globals = lua_gettop(lua);
  push_text(lua, "");
  lua_getmetatable(lua, -1);
  const int metatable = lua_gettop(lua);
  lua_getfield(lua, globals, "string");
  push_viewed_table(lua, -1);
  lua_setfield(lua, metatable, "__index");
  wrap_in_table(lua, "__index");
  add_library(lua, "__metatable");
  lua_settop(lua, globals);
}

/// Pushes the real table of globals, and makes a view of it the environment of all that is loaded.
void push_globals(lua_State* lua, std::string_view redis_version) {
  push_base_library(lua);
  for (const auto& [name, push_library] : libraries) {
    push_library(lua);
    add_library(lua, name);
  }
  push_redis_common(lua, redis_version);
  add_redis_calls(lua);
  add_library(lua, "redis");
  protect_string_methods(lua);
  forbid_undefined_names(lua);
  lua_pushvalue(lua, -1);
  add_library(lua, "_G");
  lua_getfield(lua, -1, "_G");
  lua_rawseti(lua, LUA_REGISTRYINDEX, LUA_RIDX_GLOBALS);
}

void push_loading_globals(lua_State* lua, std::string_view redis_version) {
  lua_newtable(lua);
  push_redis_common(lua, redis_version);
  add_functions(lua, {{"register_function", guarded<register_function>}});
  forbid_undefined_names(lua);
  add_library(lua, "redis");
  forbid_undefined_names(lua);
}

void push_string_array(lua_State* lua, arguments args) {
  lua_createtable(lua, static_cast<int>(args.size()), 0);
  lua_Integer index = 0;
  for (const std::string_view arg : args) {
    push_text(lua, arg);
    lua_rawseti(lua, -2, ++index);
  }
}

/// Moves the two values on top of the stack to KEYS and ARGV.
void set_script_globals(lua_State* lua, int globals) {
  lua_rawgeti(lua, LUA_REGISTRYINDEX, globals);
  lua_insert(lua, -3);
  lua_setfield(lua, -3, "ARGV");
  lua_setfield(lua, -2, "KEYS");
  lua_pop(lua, 1);
}

/// A command error that the script propagated keeps its code. All others are `errc::scripted`.
error restore_error_code(const std::optional<error>& last_call_error, error reason) {
  if (!last_call_error || !reason.message().starts_with(last_call_error->text()))
    return reason;
  return {last_call_error->code(),
          reason.message().substr(get_error_prefix(last_call_error->code()).size() + 1)};
}

} // namespace

lua_function::lua_function(lua_State* lua)
    : reference_(interpreter::from_state(lua).state(),
                 unref_deleter{luaL_ref(lua, LUA_REGISTRYINDEX)}) {}

void lua_function::unref_deleter::operator()(lua_State* lua) const {
  luaL_unref(lua, LUA_REGISTRYINDEX, slot);
}

void lua_function::push(lua_State* lua) const {
  lua_rawgeti(lua, LUA_REGISTRYINDEX, reference_.get_deleter().slot);
}

sandbox::sandbox(std::string_view redis_version, std::uint64_t seed)
    : interpreter_(std::make_unique<interpreter>(seed)) {
  const auto opened = interpreter_->run_protected(nullptr, {}, [&](lua_State* lua) {
    push_globals(lua, redis_version);
    globals_ = luaL_ref(lua, LUA_REGISTRYINDEX);
    push_loading_globals(lua, redis_version);
    loading_globals_ = luaL_ref(lua, LUA_REGISTRYINDEX);
  });
  expect(static_cast<bool>(opened), "Lua's libraries open");
  collect_garbage();
}

sandbox::~sandbox() = default;

std::expected<lua_function, error> sandbox::compile(std::string_view body) {
  lua_function compiled;
  TRY(interpreter_->run_protected(nullptr, {}, [&](lua_State* lua) {
    if (!load_source(lua, body, "@user_script"))
      raise_error(lua, "Error compiling script (new function): {}", get_text(lua, -1));
    compiled = lua_function{lua};
  }));
  return compiled;
}

std::expected<std::vector<callable>, error>
sandbox::load_library(std::string_view body, std::chrono::milliseconds timeout) {
  registration host{timeout};
  bool compiled = false;
  const auto loaded = interpreter_->run_protected(&host, {}, [&](lua_State* lua) {
    if (compiled = load_source(lua, body, "@user_function"); !compiled)
      raise_error(lua, "Error compiling function: {}", get_text(lua, -1));
    // The body can access only `redis`. Its functions share its environment, which is then set to
    // the full globals.
    lua_pushvalue(lua, 1);
    lua_rawgeti(lua, LUA_REGISTRYINDEX, loading_globals_);
    make_read_only(lua);
    lua_setupvalue(lua, 1, 1);
    lua_call(lua, 0, 0);
    lua_pushglobaltable(lua);
    lua_setupvalue(lua, 1, 1);
  });
  if (!loaded && !compiled)
    return error{errc::scripted, loaded.error().text()};
  if (!loaded)
    return make_error("Error registering functions: {}", loaded.error().text());
  if (host.functions.empty())
    return error{"No functions registered"};
  return std::move(host.functions);
}

std::expected<void, error> sandbox::run(const callable& script, arguments keys, arguments values,
                                        script_host& host, reply_sink& reply) {
  std::expected<void, error> result;
  auto run_result = interpreter_->run_protected(&host, script.name, [&](lua_State* lua) {
    script.code.push(lua);
    if (script.is_function) {
      lua_settop(lua, 3); // Two nils, to clear the previous script's KEYS and ARGV.
      set_script_globals(lua, globals_);
    }
    push_string_array(lua, keys);
    push_string_array(lua, values);
    if (!script.is_function)
      set_script_globals(lua, globals_);
    lua_call(lua, script.is_function ? 2 : 0, 1);
    interpreter_->raise_if_stopped(lua);
    result = write_result(lua, reply);
  });
  if (run_result && result) [[likely]]
    return {};
  return restore_error_code(interpreter_->run.last_call_error,
                            std::move(run_result ? result : run_result).error());
}

void sandbox::set_memory_limit(std::size_t bytes) {
  interpreter_->memory_limit = bytes;
}

std::size_t sandbox::memory_bytes() const {
  return interpreter_->memory_bytes();
}

void sandbox::collect_garbage() {
  lua_gc(interpreter_->state(), LUA_GCCOLLECT);
}

} // namespace troupe
