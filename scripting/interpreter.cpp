#include "scripting/interpreter.hpp"

#include "scripting/dialect/overrides.hpp"

#include <cstdlib>

namespace troupe {

namespace {

constexpr int instructions_per_check = 1000;
/// An instruction that allocates this much is slow enough to be followed by a check.
constexpr std::size_t slow_allocation_bytes = std::size_t{1} << 20;
constexpr std::size_t max_retained_buffer_bytes = std::size_t{1} << 20;
/// The garbage collector's pause, in percent of the heap size. A high value marks the libraries
/// less often.
constexpr int collector_pause = 400;

using protected_callback = absl::FunctionRef<void(lua_State*)>;

int run_protected_callback(lua_State* lua) {
  const protected_callback callback = *static_cast<protected_callback*>(lua_touserdata(lua, 1));
  lua_settop(lua, 0);
  callback(lua);
  return 0;
}

} // namespace

interpreter::interpreter(std::uint64_t seed) : random(seed) {
  state_ = new_lua51_state(reallocate, this);
  *static_cast<interpreter**>(lua_getextraspace(state_)) = this;
  lua_gc(state_, LUA_GCINC, collector_pause, 0, 0);
  lua_sethook(
      state_, [](lua_State* lua, lua_Debug*) { guarded<on_instruction_hook>(lua); }, LUA_MASKCOUNT,
      instructions_per_check);
  lua_pushcfunction(state_,
                    guarded<record_error_location>); // Stays at index 1 as the message handler.
}

interpreter::~interpreter() {
  lua_close(state_);
}

void* interpreter::reallocate(void* self, void* block, std::size_t old_size,
                              std::size_t size) noexcept {
  interpreter& vm = *static_cast<interpreter*>(self);
  if (block == nullptr)
    old_size = 0;
  if (size == 0) {
    std::free(block);
    vm.memory_bytes_ -= old_size;
    return nullptr;
  }
  if (size > old_size && vm.memory_bytes_ + (size - old_size) > vm.memory_limit) [[unlikely]]
    return nullptr;
  if (size >= slow_allocation_bytes) [[unlikely]]
    lua_sethook(vm.state_, lua_gethook(vm.state_), LUA_MASKCOUNT, 1);
  void* new_block = block == nullptr ? std::malloc(size) : std::realloc(block, size);
  if (new_block != nullptr)
    vm.memory_bytes_ += size - old_size;
  return new_block;
}

int interpreter::on_instruction_hook(lua_State* lua) {
  if (lua_gethookcount(lua) != instructions_per_check)
    lua_sethook(lua, lua_gethook(lua), LUA_MASKCOUNT, instructions_per_check);
  from_state(lua).poll_host(lua);
  return 0;
}

void interpreter::poll_host(lua_State* lua) {
  steps_ = 0;
  if (run.host != nullptr && !run.stop_error) {
    const auto now = std::chrono::steady_clock::now();
    if (!run.first_polled_at)
      run.first_polled_at = now;
    const auto elapsed = std::chrono::floor<std::chrono::milliseconds>(now - *run.first_polled_at);
    if (auto result = run.host->check_interrupt(elapsed); !result)
      run.stop_error = std::move(result).error();
  }
  if (run.stop_error) {
    push_text(lua, run.stop_error->message());
    raise_top(lua);
  }
}

int interpreter::record_error_location(lua_State* lua) {
  lua_Debug frame;
  for (int level = 1; lua_getstack(lua, level, &frame) != 0; ++level) {
    if (lua_getinfo(lua, "Sl", &frame) != 0 && frame.currentline > 0) {
      from_state(lua).error_location_ =
          fmt::format(", on @{}:{}.", frame.short_src, frame.currentline);
      break;
    }
  }
  // Convert the raised value to a string that starts with an error code.
  if (lua_istable(lua, 1) && push_raw_field(lua, 1, "err") == LUA_TSTRING)
    return 1;
  lua_pushliteral(lua, "ERR ");
  if (lua_isstring(lua, 1) != 0)
    lua_pushvalue(lua, 1);
  else
    lua_pushliteral(lua, "unknown error");
  lua_concat(lua, 2);
  return 1;
}

std::expected<void, error> interpreter::run_protected(script_host* host, std::string_view name,
                                                      protected_callback callback) {
  run = {.host = host};
  lua_pushcfunction(state_, guarded<run_protected_callback>);
  lua_pushlightuserdata(state_, &callback);
  const int status = lua_pcall(state_, 1, 0, 1);
  release_large_buffers();
  if (status == LUA_OK) [[likely]]
    return {};

  std::string text{get_text(state_, -1)};
  lua_settop(state_, 1);
  if (status == LUA_ERRMEM) {
    lua_gc(state_, LUA_GCCOLLECT);
    text = "ERR not enough memory: scripts are at their script-memory-limit";
  } else if (run.stop_error) {
    text = run.stop_error->text();
  } else if (status == LUA_ERRERR) {
    text = "ERR stack overflow";
  }
  if (const std::string location = std::exchange(error_location_, {});
      !name.empty() && !location.empty())
    text += fmt::format(" script: {}{}", name, location);
  return error{errc::scripted, text};
}

void interpreter::release_large_buffers() {
  if (encoded.capacity() > max_retained_buffer_bytes)
    std::string{}.swap(encoded);
  if (reply.memory_bytes() > max_retained_buffer_bytes)
    reply.release();
  if (numbers.capacity() * sizeof(number_text) > max_retained_buffer_bytes) {
    args = decltype(args){};
    numbers = decltype(numbers){};
  }
}

} // namespace troupe
