#include "support/test_settings.hpp"

#include <cstdlib>
#include <stdexcept>
#include <thread>

namespace troupe {

void wait_until(std::string_view description, const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + test_timeout;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline)
      throw std::runtime_error("timed out waiting for " + std::string{description});
    std::this_thread::sleep_for(std::chrono::milliseconds{2});
  }
}

std::string get_env_or(const char* name, std::string_view fallback) {
  const char* value = std::getenv(name);
  return std::string{value != nullptr ? value : fallback};
}

std::uint64_t get_test_seed() {
  return std::stoull(get_env_or("TROUPE_TEST_SEED", "1"));
}

std::string get_source_path(std::string_view relative) {
  return TROUPE_SOURCE_DIR "/" + std::string{relative};
}

std::string get_built_program_path(std::string_view name) {
  return std::string{TROUPE_BINARY_DIR "/"}.append(name);
}

std::string get_troupe_binary() {
  return get_env_or("TROUPE_TEST_SERVER", TROUPE_BINARY_DIR "/troupe-server");
}

std::string get_redis_binary() {
  return get_env_or("TROUPE_TEST_REDIS", get_source_path(".cache/peers/redis74/bin/redis-server"));
}

} // namespace troupe
