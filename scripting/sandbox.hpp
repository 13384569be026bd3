#pragma once

#include "scripting/script_flags.hpp"
#include "scripting/script_host.hpp"

#include <memory>

struct lua_State;

namespace troupe {

class interpreter;

/// Keeps a Lua function alive. It must not outlive its sandbox.
class lua_function {
public:
  lua_function() = default;
  /// Takes the function from the top of the stack.
  explicit lua_function(lua_State* lua);

  void push(lua_State* lua) const;

private:
  struct unref_deleter {
    void operator()(lua_State* lua) const;
    int slot;
  };

  std::unique_ptr<lua_State, unref_deleter> reference_{nullptr, unref_deleter{0}};
};

/// A script or a library function.
struct callable {
  /// A script's SHA-1, or a function's name.
  std::string name;
  script_flags flags;
  lua_function code;
  /// A function gets its keys and arguments as parameters, and a script as KEYS and ARGV.
  bool is_function = false;
  std::optional<std::string> description;
};

/// Compiles and runs Lua code whose only external access is its `script_host`. All scripts share
/// one Lua state, which they cannot modify. Single-threaded; runs one script at a time.
class sandbox {
public:
  sandbox(std::string_view redis_version, std::uint64_t seed);
  ~sandbox();

  std::expected<lua_function, error> compile(std::string_view body);

  /// Runs a library's body and returns the functions that it registers. Fails after `timeout`.
  std::expected<std::vector<callable>, error> load_library(std::string_view body,
                                                           std::chrono::milliseconds timeout);

  /// Writes the result to `reply`. After a failure, part of a reply may have been written.
  std::expected<void, error> run(const callable& script, arguments keys, arguments values,
                                 script_host& host, reply_sink& reply);

  /// Limits the size of Lua's heap, and of each reply and encoded value that a script creates.
  void set_memory_limit(std::size_t bytes);
  std::size_t memory_bytes() const;
  void collect_garbage();

private:
  std::unique_ptr<interpreter> interpreter_;
  // References into Lua's registry.
  int globals_ = 0;
  int loading_globals_ = 0;
};

} // namespace troupe
