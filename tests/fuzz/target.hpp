#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace troupe::fuzz {

using input_list = std::vector<std::string>;

/// A fuzz target. It opens no socket and keeps no state between inputs.
struct target {
  std::string_view name;
  /// Accepts any bytes, and throws if an invariant is violated. Returns true if the code under test
  /// accepted the input, which shows that seeds pass its validation.
  bool (*run)(std::string_view input);
  input_list (*seeds)();
};

extern const target resp_target, native_target, commands_target, glob_target, cron_target,
    config_target, log_target, snapshot_target, rdb_target, restore_target, replication_target,
    lua_target, lua_data_target;

inline constexpr const target* all_targets[] = {
    &resp_target,   &native_target,      &commands_target, &glob_target, &cron_target,
    &config_target, &log_target,         &snapshot_target, &rdb_target,  &restore_target,
    &lua_target,    &replication_target, &lua_data_target};

} // namespace troupe::fuzz
