#pragma once

#include "broker/config/options.hpp"

namespace troupe {

/// The combined result of a configuration file and the command line.
struct configuration {
  /// `file` may be empty. `flags` are applied after it.
  static std::expected<configuration, error> load(const std::string& file,
                                                  const std::vector<directive>& flags);

  options settings;
  /// All directives in order, including those from included files.
  std::vector<directive> directives;
  /// Startup warnings about differences from Redis.
  std::vector<std::string> warnings;
};

} // namespace troupe
