#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace troupe {

/// The timeout of any single wait. Passing tests stay far below it.
inline constexpr std::chrono::seconds test_timeout{30};

/// Polls `condition` until it is true. After `test_timeout`, throws an error that includes
/// `description`.
void wait_until(std::string_view description, const std::function<bool()>& condition);

/// The environment variable `name`, or `fallback` when it is not set.
std::string get_env_or(const char* name, std::string_view fallback);

/// The seed of all random tests: 1, unless TROUPE_TEST_SEED is set.
std::uint64_t get_test_seed();

/// A path inside the repository.
std::string get_source_path(std::string_view relative);

/// The path of a program in the build directory.
std::string get_built_program_path(std::string_view name);

/// The server of this build, unless TROUPE_TEST_SERVER names another.
std::string get_troupe_binary();

/// The Redis 7.4 that `./dev test all` fetches, unless TROUPE_TEST_REDIS names another.
std::string get_redis_binary();

} // namespace troupe
