// The table `redis`.

#include "scripting/interpreter.hpp"
#include "scripting/libraries/libraries.hpp"
#include "scripting/script_cache.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <spdlog/spdlog.h>

namespace troupe {

namespace {

enum replication_target : int { to_nothing, to_log, to_replicas, to_all };

int push_error(lua_State* lua, const error& reason) {
  push_text(lua, reason.text());
  wrap_in_table(lua, "err");
  return 1;
}

[[noreturn]] void raise_error_reply(lua_State* lua, std::string_view message) {
  push_error(lua, error{message});
  raise_top(lua);
}

/// Returns the Lua arguments as command arguments, which point into Lua's strings.
std::expected<arguments, error> collect_command_args(lua_State* lua, interpreter& vm) {
  const int count = lua_gettop(lua);
  if (count == 0)
    return error{"Please specify at least one argument for this redis lib call"};
  vm.args.clear();
  vm.numbers.clear();
  vm.numbers.reserve(count);
  for (int index = 1; index <= count; ++index) {
    if (const int type = lua_type(lua, index); type == LUA_TSTRING)
      vm.args.push_back(get_text(lua, index));
    else if (type == LUA_TNUMBER) // Adding 0 turns -0 into 0.
      vm.args.push_back(vm.numbers.emplace_back(lua_tonumber(lua, index) + 0.0));
    else
      return error{"Lua redis lib command arguments must be strings or integers"};
  }
  return arguments{vm.args};
}

template <bool RaisesErrors>
int call_command(lua_State* lua) {
  constexpr std::size_t steps_per_command = 64;
  interpreter& vm = interpreter::from_state(lua);
  vm.raise_if_stopped(lua);
  vm.charge_steps(lua, steps_per_command);
  vm.reply.start(vm.run.resp3);
  if (auto args = collect_command_args(lua, vm)) {
    vm.run.host->call(args.value(), vm.reply);
    if (vm.reply.is_error()) [[unlikely]]
      vm.run.last_call_error = vm.reply.get_error();
  } else {
    vm.reply.write_error_reply(args.error());
  }
  vm.reply.push_value(lua);
  if (RaisesErrors && vm.reply.is_error())
    raise_top(lua);
  return 1;
}

int check_permission(lua_State* lua) {
  interpreter& vm = interpreter::from_state(lua);
  auto args = collect_command_args(lua, vm);
  if (!args)
    raise_error_reply(lua, args.error().message());
  auto permitted = vm.run.host->is_permitted(args.value());
  if (!permitted)
    raise_error_reply(lua, permitted.error().message());
  lua_pushboolean(lua, permitted.value() ? 1 : 0);
  return 1;
}

bool has_one_string(lua_State* lua) {
  return lua_gettop(lua) == 1 && lua_type(lua, 1) == LUA_TSTRING;
}

int make_status_reply(lua_State* lua) {
  if (!has_one_string(lua))
    return push_error(lua, error{"wrong number or type of arguments"});
  wrap_in_table(lua, "ok");
  return 1;
}

/// A message that contains a space starts with its own error code.
int make_error_reply(lua_State* lua) {
  if (!has_one_string(lua))
    return push_error(lua, error{"wrong number or type of arguments"});
  std::string_view text = get_text(lua, 1);
  text.remove_prefix(text.starts_with('-') ? 1 : 0);
  text = text.substr(0, text.find_last_not_of("\r\n") + 1);
  const bool has_code = text.contains(' ');
  return push_error(lua, {has_code ? errc::scripted : errc::generic, text});
}

int compute_sha1_hex(lua_State* lua) {
  if (lua_gettop(lua) != 1)
    raise_error_reply(lua, "wrong number of arguments");
  interpreter::from_state(lua).charge_steps(lua, get_text(lua, 1).size());
  return push_text(lua, sha1_hex(get_text(lua, 1)));
}

int write_log(lua_State* lua) {
  using namespace spdlog::level;
  constexpr std::array levels{debug, debug, info, warn};
  if (lua_gettop(lua) < 2)
    raise_error_reply(lua, "redis.log() requires two arguments or more.");
  if (lua_isnumber(lua, 1) == 0)
    raise_error_reply(lua, "First argument must be a number (log level).");
  const lua_Integer level = luaL_checkinteger(lua, 1);
  if (level < 0 || level >= std::ssize(levels))
    raise_error_reply(lua, "Invalid log level.");
  std::string line;
  for (int index = 2; index <= lua_gettop(lua); ++index) {
    line.append(index > 2 ? " " : "").append(get_text(lua, index));
    interpreter::from_state(lua).check_size(lua, line.size());
  }
  std::ranges::replace_if(line, absl::ascii_iscntrl, ' ');
  spdlog::log(levels[level], "{}", line);
  return 0;
}

int set_protocol(lua_State* lua) {
  if (lua_gettop(lua) != 1)
    raise_error_reply(lua, "redis.setresp() requires one argument.");
  const lua_Number version = lua_tonumber(lua, 1);
  if (version != 2 && version != 3)
    raise_error_reply(lua, "RESP version must be 2 or 3.");
  interpreter::from_state(lua).run.resp3 = version == 3;
  return 0;
}

int set_replication(lua_State* lua) {
  if (lua_gettop(lua) != 1)
    raise_error_reply(lua, "redis.set_repl() requires one argument.");
  const lua_Integer targets = luaL_checkinteger(lua, 1);
  if (targets < to_nothing || targets > to_all)
    raise_error_reply(
        lua, "Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.");
  if ((targets & to_log) == 0)
    raise_error_reply(lua, "REPL_NONE and REPL_REPLICA are not supported: every write is logged");
  return 0;
}

/// Always true: the log records a script's effects, not its source.
int replicate_commands(lua_State* lua) {
  lua_pushboolean(lua, 1);
  return 1;
}

void add_constants(lua_State* lua, std::initializer_list<std::pair<const char*, int>> constants) {
  for (const auto& [name, value] : constants) {
    push_number(lua, value);
    lua_setfield(lua, -2, name);
  }
}

} // namespace

void push_redis_common(lua_State* lua, std::string_view redis_version) {
  int version_number = 0;
  for (const auto part : absl::StrSplit(std::string{redis_version}, '.'))
    version_number = version_number << 8 | std::stoi(std::string{part});
  lua_newtable(lua);
  add_functions(lua, {{"log", guarded<write_log>}});
  add_constants(lua, {{"LOG_DEBUG", 0},
                      {"LOG_VERBOSE", 1},
                      {"LOG_NOTICE", 2},
                      {"LOG_WARNING", 3},
                      {"REDIS_VERSION_NUM", version_number}});
  push_text(lua, redis_version);
  lua_setfield(lua, -2, "REDIS_VERSION");
}

void add_redis_calls(lua_State* lua) {
  add_functions(lua, {{"call", guarded<call_command<true>>},
                      {"pcall", guarded<call_command<false>>},
                      {"acl_check_cmd", guarded<check_permission>},
                      {"error_reply", guarded<make_error_reply>},
                      {"status_reply", guarded<make_status_reply>},
                      {"sha1hex", guarded<compute_sha1_hex>},
                      {"setresp", guarded<set_protocol>},
                      {"set_repl", guarded<set_replication>},
                      {"replicate_commands", replicate_commands}});
  add_constants(lua, {{"REPL_NONE", to_nothing},
                      {"REPL_AOF", to_log},
                      {"REPL_SLAVE", to_replicas},
                      {"REPL_REPLICA", to_replicas},
                      {"REPL_ALL", to_all}});
}

} // namespace troupe
