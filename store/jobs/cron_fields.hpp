#pragma once

#include "store/base/error.hpp"

#include <cctz/civil_time.h>

#include <span>

namespace troupe {

/// The civil times that the fields of a cron expression match, independent of any time zone.
struct cron_fields {
  /// Five fields, or six with seconds first. `?` is read as `*` in any field.
  static std::expected<cron_fields, error> parse(std::span<const std::string> texts);

  /// The first match that is not earlier than `time` and not later than `last_year`.
  std::optional<cctz::civil_second> find_first_match(cctz::civil_second time,
                                                     cctz::year_t last_year) const;
  /// Counts the matches in [`begin`, `end`), in time proportional to the number of months.
  std::uint64_t count_matches(cctz::civil_second begin, cctz::civil_second end) const;
  /// Bit n is set if day n of `month` matches.
  std::uint64_t get_day_mask(cctz::civil_month month) const;

  bool operator==(const cron_fields&) const = default;

  // A bit for each value that matches. Sunday is weekday 0.
  std::uint64_t seconds = 0;
  std::uint64_t minutes = 0;
  std::uint64_t hours = 0;
  std::uint64_t days = 0;
  std::uint64_t months = 0;
  /// `L-n` is bit 31 - n, which is its day in a month of 31 days.
  std::uint64_t days_from_end = 0;
  /// Bit 7 * (n - 1) + weekday stands for the nth such weekday of the month, n from 1 to 5.
  std::uint64_t nth_weekdays = 0;
  /// The weekdays whose last occurrence in the month matches.
  std::uint64_t last_weekdays = 0;
  /// Both the day and the weekday are restricted, so a match of either is sufficient, as in
  /// cron(8).
  bool either_day = false;
  /// Neither the minute nor the hour field starts with a wildcard.
  bool has_fixed_time = false;
};

} // namespace troupe
