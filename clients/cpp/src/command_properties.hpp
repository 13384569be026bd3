#pragma once

#include "troupe/value.hpp"

#include <map>
#include <optional>
#include <span>

namespace troupe::sdk::detail {

/// One entry of `commands` in the reply to COMMAND PROPERTIES. In `args`, index 0 is the name.
class command_properties {
public:
  using arguments = std::span<const std::string>;

  /// The properties of an unknown command: no flags and no keys.
  command_properties() = default;
  explicit command_properties(const value& fields);

  /// Returns null if `args` names no key.
  const std::string* find_first_key(arguments args) const;
  bool is_idempotent(arguments args) const;

  bool is_known = false;
  bool is_container = false;
  bool is_readonly = false;
  bool is_write = false;
  bool is_script = false;
  bool is_blocking = false;
  bool is_long_running = false;
  bool is_shard_scoped = false;

private:
  /// Returns the index of the first option that is one of `names`.
  std::optional<std::size_t> find_option(arguments args, std::span<const std::string> names) const;

  bool is_always_idempotent_ = false;
  std::vector<std::string> idempotent_options_;
  /// At most one of these three is set. Zero and empty mean absent.
  std::size_t key_index_ = 0;
  std::size_t key_count_index_ = 0;
  std::string key_keyword_;
  std::size_t first_option_index_ = 1;
  std::map<std::string, std::size_t> option_value_counts_;
};

} // namespace troupe::sdk::detail
