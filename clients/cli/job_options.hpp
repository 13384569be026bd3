#pragma once

// The options of a job, declared once for the command line and for records. Invalid input throws
// `std::invalid_argument`.

#include <troupe/queue.hpp>

#include <span>

namespace troupe::cli {

struct job_option {
  using value_list = std::span<const std::string>;

  std::string_view name;
  /// The placeholders of its values in the help text.
  std::string_view placeholders;
  /// Zero for a flag, whose setter gets "true" or "false".
  std::size_t value_count;
  bool takes_durations;
  std::string_view summary;
  void (*set_values)(sdk::job_options&, value_list);
};

std::span<const job_option> get_job_options();
/// Ignores case, and accepts `_` for `-`.
const job_option& find_job_option(std::string_view name);
void apply_job_option(const job_option& option, job_option::value_list values,
                      sdk::job_options& target);

/// Rejects the combinations that the server would reject.
void check_option_combination(const sdk::job_options& options);
/// Rejects the values that the server would reject.
void check_option_limits(const sdk::job_options& options, const sdk::server_limits& limits);
void check_duration_limit(std::string_view name, std::chrono::milliseconds duration,
                          const sdk::server_limits& limits);

/// Parses a number and its unit: 250ms, 1.5s, 10m, 2h, 7d.
std::chrono::milliseconds parse_duration(std::string_view text);

} // namespace troupe::cli
