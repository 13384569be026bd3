#pragma once

#include <string_view>

namespace troupe {

/// A Prometheus metric family. It is a counter if `name` ends in `_total`, a histogram if its
/// samples are histograms, and otherwise a gauge.
struct metric_family {
  /// Without the common prefix.
  std::string_view name;
  std::string_view help;
};

struct metric_label {
  std::string_view name;
  std::string_view value;
};

} // namespace troupe
