#pragma once

#include "broker/commands/parsing.hpp"
#include "store/base/glob.hpp"

#include <optional>

// Parsing and replies shared by SCAN, HSCAN, SSCAN and ZSCAN.

namespace troupe {

std::expected<std::uint64_t, error> parse_cursor(std::string_view text);

struct scan_options {
  bool matches_pattern(std::string_view name) const { return !pattern || pattern->matches(name); }

  std::size_t count = 10;
  std::optional<glob> pattern;
  std::optional<std::string_view> type; // Only for SCAN.
  bool no_values = false;               // Only for HSCAN.
};

/// `scanned_type` is the type of the scanned key, or `nullopt` for a database scan.
std::expected<scan_options, error> parse_scan_options(arguments rest,
                                                      std::optional<value_type> scanned_type);

/// Writes the reply's header. The caller must then write `element_count` values.
void begin_scan_reply(reply_sink& reply, std::uint64_t next_cursor, std::size_t element_count);

} // namespace troupe
