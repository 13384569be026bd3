#pragma once

#include "store/base/duration_histogram.hpp"

namespace troupe {

/// The relative error is at most 1/64.
using latency_histogram = basic_duration_histogram<log_linear_buckets<64>>;

/// Returns a duration that at least `fraction` of the samples do not exceed. The maximum is exact.
inline std::int64_t get_quantile_ns(const latency_histogram& latencies, double fraction) {
  return std::min(latencies.get_percentile(100 * fraction), latencies.get_max()).count();
}

} // namespace troupe
