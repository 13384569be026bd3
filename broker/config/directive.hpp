#pragma once

#include "store/base/error.hpp"

#include <vector>

namespace troupe {

/// A line of a configuration or ACL file, or a `--name value ...` of the command line.
struct directive {
  /// Returns an error prefixed with this directive's location and name.
  error make_directive_error(std::string_view reason) const {
    return file.empty() ? make_error("--{}: {}", name, reason)
                        : make_error("{}:{}: {}: {}", file, line, name, reason);
  }

  /// Lowercase.
  std::string name;
  std::vector<std::string> values;
  /// Empty for the command line.
  std::string file;
  /// One-based.
  std::size_t line = 0;
};

} // namespace troupe
