#pragma once

#include "actors/metrics/metric_family.hpp"

#include <chrono>
#include <initializer_list>
#include <map>
#include <span>
#include <string>

namespace troupe {

/// A page in Prometheus's text format. Samples may be added in any order, and are grouped by
/// family.
class exposition {
public:
  /// Returns `name="value"` pairs, joined with commas. A value may hold any bytes, and different
  /// values give different labels.
  static std::string format_labels(std::initializer_list<metric_label> labels);

  /// `labels` comes from `format_labels`.
  void add_sample(metric_family family, std::string_view labels, double value);
  /// `counts` has one element for each of the `decimal_buckets`. Buckets that end below
  /// `resolution` are merged into the next one.
  void add_histogram(metric_family family, std::string_view labels,
                     std::span<const std::uint64_t> counts, double sum_us,
                     std::chrono::microseconds resolution);

  std::string to_text() const;

private:
  std::string& get_family_text(metric_family family, std::string_view type);

  std::map<std::string_view, std::string> families_;
};

} // namespace troupe
