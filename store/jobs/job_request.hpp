#pragma once

#include "store/base/error.hpp"
#include "store/jobs/job.hpp"
#include "store/jobs/settings.hpp"

#include <vector>

namespace troupe {

constexpr std::size_t max_job_bytes = std::size_t{512} << 20; // Of a payload, and of a result.
constexpr std::size_t max_progress_bytes = std::size_t{64} << 10;
/// Applies to ids, unique keys, and the names of groups, producers and cron entries.
constexpr std::size_t max_job_name_bytes = 1024;
constexpr std::int64_t max_job_duration_ms = std::int64_t{100} * 365 * 24 * 3'600'000;
/// Applies to attempts, lost leases, concurrent jobs and events.
constexpr std::int64_t max_job_count = 1'000'000'000;
constexpr std::int64_t min_job_priority = INT32_MIN;
constexpr std::int64_t max_job_priority = INT32_MAX;

inline error make_no_job_error(std::string_view id) {
  return {errc::no_job, fmt::format("there is no job '{}'", id.substr(0, max_job_name_bytes))};
}

/// A job description that can be stored and enqueued later. An empty name means unset.
struct job_template {
  /// The views point into `bytes`.
  static job_template decode(std::string_view bytes) {
    record_reader in{bytes};
    return {in.text(), in.text(), in.text(), setting_values::decode(in.text())};
  }
  std::string encode() const {
    return record_writer{}.text(payload).text(group).text(unique).text(options.encode()).bytes;
  }

  std::string_view payload;
  std::string_view group;
  std::string_view unique;
  setting_values options;
};

/// The arguments of JOB.ADD.
struct job_request : job_template {
  job_request() = default;
  explicit job_request(const job_template& job_spec) : job_template(job_spec) {}

  struct parent {
    std::string_view queue;
    std::string_view id;
  };

  std::string_view id;
  std::string_view producer;
  std::uint64_t sequence = 0;
  /// Overrides `setting::delay`.
  std::optional<due_time> at;
  std::vector<parent> after;
};

} // namespace troupe
