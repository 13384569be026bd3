#pragma once

#include "store/base/error.hpp"

#include <array>
#include <bitset>
#include <vector>

namespace troupe {

/// What a script or function declares about itself.
struct script_flags {
  static constexpr std::array<std::string_view, 5> names{"no-writes", "allow-oom", "allow-stale",
                                                         "no-cluster", "allow-cross-slot-keys"};

  /// False if there is no flag of this name.
  bool set(std::string_view name);
  bool no_writes() const { return bits[0]; }
  bool allows_oom() const { return bits[1]; }
  bool no_cluster() const { return bits[3]; }
  bool allows_cross_slot_keys() const { return bits[4] || !declared; }

  /// Indexed like `names`.
  std::bitset<names.size()> bits;
  /// False for a script without a `#!` line, whose behaviour is unknown until it runs.
  bool declared = true;
};

/// A source that starts with a line such as `#!lua name=mail`.
struct shebang {
  static std::expected<shebang, error> parse(std::string_view source);

  std::string_view engine;
  std::vector<std::string_view> options;
  /// Starts with the shebang line's newline, to preserve line numbers.
  std::string_view body;
};

} // namespace troupe
