#pragma once

#include <span>
#include <string_view>

namespace troupe {

/// A file of the `dashboard` directory, which the build embeds.
struct asset {
  /// Relative to that directory, with a leading slash.
  std::string_view path;
  std::string_view content_type;
  /// A hash of `bytes`.
  std::string_view etag;
  std::string_view bytes;
};

std::span<const asset> get_dashboard_assets();

} // namespace troupe
