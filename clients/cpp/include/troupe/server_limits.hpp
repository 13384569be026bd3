#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

namespace troupe::sdk {

/// The limits that the server reports in COMMAND PROPERTIES. The defaults mean no limit.
struct server_limits {
  /// Applies to a job's id, group and unique key.
  std::size_t max_name_bytes = SIZE_MAX;
  std::size_t max_payload_bytes = SIZE_MAX;
  std::size_t max_result_bytes = SIZE_MAX;
  std::size_t max_progress_bytes = SIZE_MAX;
  std::size_t max_error_bytes = SIZE_MAX;
  std::chrono::milliseconds max_duration = std::chrono::milliseconds::max();
  /// Also applies to MAX-LOST.
  std::int64_t max_attempts = INT64_MAX;
  std::int64_t min_priority = INT64_MIN;
  std::int64_t max_priority = INT64_MAX;
};

} // namespace troupe::sdk
