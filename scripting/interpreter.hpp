#pragma once

#include "scripting/lua.hpp"
#include "scripting/recorded_reply.hpp"
#include "scripting/script_host.hpp"
#include "store/base/numbers.hpp"
#include "store/base/random.hpp"

#include <absl/functional/function_ref.h>

#include <optional>
#include <vector>

namespace troupe {

struct json_settings {
  int encode_max_depth = 1000;
  int decode_max_depth = 1000;
  int number_precision = 14;
  int sparse_ratio = 2;
  int sparse_safe = 10;
  bool convert_sparse = false;
  bool keep_buffer = true;
  bool decode_invalid_numbers = true;
  enum invalid_number : int { as_error, as_literal, as_null } encode_invalid_numbers = as_error;
};

/// The interpreter state that a script can modify. It is reset for each run.
struct run_state {
  script_host* host = nullptr;
  bool resp3 = false;
  json_settings json;
  /// The random generator state, set by `math.randomseed`.
  std::optional<std::array<unsigned short, 3>> rand48_state;
  std::optional<std::chrono::steady_clock::time_point> first_polled_at;
  /// The error with which the host stopped the script.
  std::optional<error> stop_error;
  /// The error of the last command that failed.
  std::optional<error> last_call_error;
};

/// Owns the Lua state and enforces its memory and time limits.
///
/// Invariant: every loop whose length a script controls calls `poll_host`, through the instruction
/// hook or `charge_steps`.
class interpreter {
public:
  explicit interpreter(std::uint64_t seed);
  interpreter(const interpreter&) = delete;
  interpreter& operator=(const interpreter&) = delete;
  ~interpreter();

  static interpreter& from_state(lua_State* lua) {
    return **static_cast<interpreter**>(lua_getextraspace(lua));
  }

  /// Runs `callback` on an empty stack with a new `run`. An error that it raises is returned, with
  /// `name` and the script's line unless `name` is empty.
  std::expected<void, error> run_protected(script_host* host, std::string_view name,
                                           absl::FunctionRef<void(lua_State*)> callback);

  /// Counts steps of work done outside Lua's own instructions. May raise an error.
  void charge_steps(lua_State* lua, std::size_t steps = 1) {
    if ((steps_ += steps) >= steps_per_check) [[unlikely]]
      poll_host(lua);
  }
  /// Calls the host's `check_interrupt`, and raises an error if it stops the script.
  void poll_host(lua_State* lua);
  void raise_if_stopped(lua_State* lua) {
    if (run.stop_error) [[unlikely]]
      poll_host(lua);
  }
  /// Raises an error if `bytes`, allocated outside Lua's heap, exceeds `memory_limit`.
  void check_size(lua_State* lua, std::size_t bytes) const {
    if (bytes > memory_limit) [[unlikely]]
      raise_error(lua, "not enough memory");
  }

  lua_State* state() const { return state_; }
  std::size_t memory_bytes() const { return memory_bytes_; }

  std::size_t memory_limit = SIZE_MAX;
  run_state run;
  random_source random;

  // Buffers reused across calls. No script code runs while one is in use.
  std::vector<std::string_view> args;
  std::vector<number_text> numbers;
  recorded_reply reply;
  std::string encoded;

private:
  static constexpr std::size_t steps_per_check = 4096;

  static void* reallocate(void* self, void* block, std::size_t old_size, std::size_t size) noexcept;
  static int on_instruction_hook(lua_State* lua);
  static int record_error_location(lua_State* lua);
  void release_large_buffers();

  std::size_t memory_bytes_ = 0;
  std::size_t steps_ = 0;
  std::string error_location_;
  lua_State* state_ = nullptr;
};

} // namespace troupe
