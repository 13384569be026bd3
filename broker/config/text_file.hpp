#pragma once

#include "store/base/error.hpp"

#include <cstdio>
#include <vector>

namespace troupe {

/// A user-edited text file, split into lines.
struct text_file {
  static constexpr std::size_t max_bytes = std::size_t{64} << 20;

  static std::expected<text_file, error> read(const std::string& path);
  /// Reads to the end of `source`. `name` is used in error messages.
  static std::expected<text_file, error> read(std::FILE& source, std::string_view name);

  /// Replaces the file atomically and durably, preserving its owner, its permissions and symbolic
  /// links to it. A new file has mode 0600.
  std::expected<void, error> write(const std::string& path) const;

  std::vector<std::string> lines;
  std::string_view byte_order_mark;
  std::string_view line_end = "\n";
};

bool is_blank_or_comment(std::string_view line);

} // namespace troupe
