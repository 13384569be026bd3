#pragma once

#include "actors/metrics/metric_family.hpp"
#include "store/base/duration_histogram.hpp"

#include <fmt/format.h>

#include <initializer_list>

namespace troupe {

/// Jobs are timed by a clock of whole milliseconds.
constexpr std::chrono::microseconds job_clock_resolution{1000};

/// Receives the fields of INFO, and the Prometheus samples that are declared with them. An
/// implementation overrides the functions for its own output format.
class info_sink {
public:
  using label_list = std::initializer_list<metric_label>;

  virtual ~info_sink() = default;

  /// Adds a field that only INFO shows.
  template <class Value>
  void add(std::string_view name, const Value& value) {
    write_field(name, fmt::to_string(value));
  }
  /// Adds a number that is both a field of INFO and a sample of `family`.
  template <class Number>
  void add(std::string_view name, Number value, metric_family family, label_list labels = {}) {
    add(name, value);
    write_sample(family, labels, static_cast<double>(value));
  }
  /// Adds a size, and a `_human` field such as `1.50M`. `family` is optional.
  void add_bytes(std::string_view name, std::int64_t bytes, metric_family family = {});
  /// Adds `ok` or `err`, and a sample of 1 or 0.
  void add_status(std::string_view name, bool is_ok, metric_family family = {});
  /// In Prometheus, buckets that end below `resolution` are merged into the next one.
  void add_histogram(std::string_view name, const duration_histogram& histogram,
                     metric_family family, std::chrono::microseconds resolution = {});
  /// Adds a sample of a value that INFO shows as part of a compound field.
  template <class Number>
  void add_sample(metric_family family, label_list labels, Number value) {
    write_sample(family, labels, static_cast<double>(value));
  }

  virtual void begin_section(std::string_view /*title*/) {}

private:
  virtual void write_field(std::string_view /*name*/, std::string_view /*value*/) {}
  virtual void write_sample(metric_family /*family*/, label_list /*labels*/, double /*value*/) {}
  virtual void write_histogram(metric_family /*family*/, const duration_histogram& /*histogram*/,
                               std::chrono::microseconds /*resolution*/) {}
};

} // namespace troupe
