#pragma once

#include "store/base/clock.hpp"
#include "store/base/error.hpp"
#include "store/jobs/cron_fields.hpp"

#include <cctz/time_zone.h>

namespace troupe {

/// Where an expression comes from. Only a `client` expression is rejected for having a different
/// meaning in another scheduler, so that a `stored` entry always keeps firing.
enum class cron_source { client, stored };

/// When a cron expression fires, by the clock of a time zone.
///
/// Daylight saving follows cron(8). A fixed time that is skipped fires once, as the gap ends, and
/// one that is repeated fires at its first occurrence. With a wildcard hour or minute, a schedule
/// fires whenever the local time matches: never for a skipped time, twice for a repeated one.
class cron_schedule {
public:
  static constexpr std::size_t max_expression_bytes = 1024;

  /// Five fields, or six with seconds first, or a name such as `@daily`, or `@every` and a
  /// duration. `zone` is an IANA name; empty means UTC. An expression that can never fire is
  /// rejected.
  static std::expected<cron_schedule, error> parse(std::string_view expression,
                                                   std::string_view zone,
                                                   cron_source source = cron_source::client);

  /// Whether the first token of `expression` is `@every`. It does not validate the duration.
  static bool is_interval(std::string_view expression);

  /// The duration of an `@every` schedule.
  std::optional<std::chrono::milliseconds> get_interval() const { return interval_; }

  /// False for a wildcard hour or minute, and for an interval.
  bool has_fixed_time() const { return fields_.has_fixed_time; }

  /// The first run that is later than `time`. For an interval, that is `time` plus the interval.
  std::optional<unix_ms> find_next_run(unix_ms time) const;

  /// Counts the runs in (`after`, `through`] that repeated calls of `find_next_run` would return.
  /// Unless the schedule is an interval, only the first 100 years of the span are counted, and
  /// daylight saving is ignored from the year 2400 on.
  std::uint64_t count_runs(unix_ms after, unix_ms through) const;

private:
  using unix_seconds = std::chrono::sys_seconds;

  std::optional<unix_seconds> find_run(cctz::civil_second from, unix_seconds after) const;
  std::uint64_t count_runs_at_one_offset(unix_seconds begin, unix_seconds end) const;

  cron_fields fields_;
  std::optional<std::chrono::milliseconds> interval_;
  cctz::time_zone zone_;
};

} // namespace troupe
