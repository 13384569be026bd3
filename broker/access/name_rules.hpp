#pragma once

#include "store/base/glob.hpp"

#include <vector>

namespace troupe {

/// Glob patterns that grant read and write access to keys or to channels.
class name_rules {
public:
  using rights = std::uint8_t;
  static constexpr rights read = 1;
  static constexpr rights write = 2;
  static constexpr rights both = read | write;

  std::expected<void, error> add(std::string_view pattern, rights granted);
  /// Replaces all patterns with `*`, or with none.
  void reset(bool allow_all);

  /// Whether a single pattern matches `name` and grants all `required` rights, which may be none.
  bool allows(std::string_view name, rights required) const;
  /// Whether a rule with exactly the text `pattern` grants all `required` rights.
  bool has_pattern(std::string_view pattern, rights required) const;
  bool allows_all() const { return all_; }
  std::size_t size() const { return patterns_.size(); }

  /// Returns the patterns as ACL rules that start with `prefix_character`.
  std::vector<std::string> describe(char prefix_character) const;

private:
  struct rule {
    std::string text;
    glob compiled;
    rights granted;
  };

  std::vector<rule> patterns_;
  bool all_ = false;
};

} // namespace troupe
