#include "store/jobs/cron_interval.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace troupe {

std::expected<std::chrono::milliseconds, error> parse_cron_interval(std::string_view text) {
  using unit_entry = std::pair<std::string_view, double>;
  static constexpr unit_entry unit_milliseconds[] = {
      {"ms", 1}, {"s", 1'000}, {"m", 60'000}, {"h", 3'600'000}, {"d", 86'400'000}};
  constexpr std::string_view number_characters = "0123456789.";
  constexpr std::chrono::milliseconds max_interval = std::chrono::days{100 * 365};

  double total_ms = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view number = rest.substr(0, rest.find_first_not_of(number_characters));
    rest.remove_prefix(number.size());
    const std::string_view unit_name = rest.substr(0, rest.find_first_of(number_characters));
    rest.remove_prefix(unit_name.size());
    const auto* unit = std::ranges::find(unit_milliseconds, unit_name, &unit_entry::first);
    double value = 0;
    const auto [end, status] = std::from_chars(number.begin(), number.end(), value);
    if (status != std::errc{} || end != number.end() || unit == std::end(unit_milliseconds))
      return make_error(
          "invalid cron expression: '{}' is not a duration such as 90s or 1h30m; the units "
          "are d, h, m, s and ms",
          text);
    total_ms += value * unit->second;
  }
  const double rounded_ms = std::round(total_ms);
  if (rounded_ms < 1'000 || rounded_ms > max_interval.count())
    return make_error(
        "invalid cron expression: the interval '{}' is not from 1 second to 100 years", text);
  // The tolerance covers floating-point error, which is below 0.001 ms at `max_interval`.
  if (std::abs(total_ms - rounded_ms) > 0.01)
    return make_error(
        "invalid cron expression: the interval '{}' is not a whole number of milliseconds", text);
  return std::chrono::milliseconds{static_cast<std::int64_t>(rounded_ms)};
}

} // namespace troupe
