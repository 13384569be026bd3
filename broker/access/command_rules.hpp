#pragma once

#include "store/command/command_table.hpp"

#include <bitset>

namespace troupe {

/// The set of allowed commands that results from rules such as `+@read`, `-client|kill` and
/// `+select|0`.
class command_rules {
public:
  explicit command_rules(bool allow_all = false);

  /// `rule` starts with `+` or `-`.
  std::expected<void, error> apply(std::string_view rule, const command_table& table);

  bool allows(const command_entry& spec, arguments args) const {
    return allowed_[spec.index] || spec.is(flag::before_auth | flag::no_acl) ||
           allows_first_argument(spec, args);
  }
  bool allows_all() const { return starts_with_all_ && rules_.empty(); }
  std::size_t size() const { return rules_.size(); }

  /// Returns rules that reproduce this set.
  std::string describe() const;

private:
  std::expected<void, error> apply_to_command(std::string_view name, bool allow,
                                              const command_table& table);
  void set_allowed(const command_entry& spec, bool allow);
  bool allows_first_argument(const command_entry& spec, arguments args) const;

  bool starts_with_all_;
  /// The rules since `+@all` or `-@all`, except those that a later rule overrides.
  std::vector<std::string> rules_;
  std::bitset<command_table::max_commands> allowed_;
  /// Pairs of a command's index and an allowed first argument, in upper case.
  std::vector<std::pair<std::size_t, std::string>> first_arguments_;
};

} // namespace troupe
