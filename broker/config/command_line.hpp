#pragma once

#include "broker/config/configuration.hpp"

#include <variant>

namespace troupe {

struct parsed_command_line {
  enum class run_mode : std::uint8_t { serve, repair, check };

  configuration config;
  run_mode mode = run_mode::serve;
};

/// Returns the parsed command line, or the exit status after printing help or an error.
std::variant<parsed_command_line, int> parse_command_line(int count, const char* const* argv);

} // namespace troupe
