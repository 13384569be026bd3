#pragma once

#include "scripting/sandbox.hpp"

#include <absl/container/flat_hash_set.h>

namespace troupe {

/// The host of a library's body. It collects functions, and runs no commands.
class registration final : public script_host {
public:
  explicit registration(std::chrono::milliseconds timeout) : timeout_(timeout) {}

  std::expected<void, error> add(callable function);

  void call(arguments args, reply_sink& reply) override;
  std::expected<bool, error> is_permitted(arguments /*args*/) const override { return false; }
  std::expected<void, error> check_interrupt(std::chrono::milliseconds elapsed) override;

  std::vector<callable> functions;

private:
  std::chrono::milliseconds timeout_;
  absl::flat_hash_set<std::string> names_;
};

/// `redis.register_function`.
int register_function(lua_State* lua);

/// Checks the name of a library or function.
std::expected<void, error> check_function_name(std::string_view name);

/// Returns the case-insensitive lookup key for a function name.
std::string make_function_key(std::string_view name);

} // namespace troupe
