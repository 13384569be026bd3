#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace troupe {

/// A few keys that hold one type of value, named "<pool>:<number>".
struct key_pool {
  std::string_view name;
  std::string_view create_command; // Creates the key that is inserted after the command name.
};

/// The values to try for one kind of argument.
struct argument_kind {
  std::vector<std::string> typical_values;
  std::vector<std::string> edge_values; // Valid boundary values, and long values.
  std::vector<std::string> invalid_values;
};

extern const std::vector<key_pool> key_pools;
extern const std::map<std::string_view, argument_kind> argument_kinds;

/// Times to live are multiples of this, so that two servers' clocks agree on which is the longer.
inline constexpr long long time_to_live_step_seconds = 1000;

/// Absolute deadlines are at least this, and those from a time to live are earlier.
inline constexpr long long first_absolute_deadline_seconds = 9'000'000'000;

} // namespace troupe
