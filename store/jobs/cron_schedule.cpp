#include "store/jobs/cron_schedule.hpp"

#include "store/base/bytes.hpp"
#include "store/jobs/cron_dialects.hpp"
#include "store/jobs/cron_interval.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <filesystem>

namespace troupe {

namespace {

/// The longest gap between matches of a valid date: 29 February on a given weekday.
constexpr int search_years = 41;

constexpr const char* cron_whitespace = " \t\r\n";

constexpr std::pair<std::string_view, std::string_view> shorthands[] = {
    {"@YEARLY", "0 0 1 1 *"}, {"@ANNUALLY", "0 0 1 1 *"}, {"@MONTHLY", "0 0 1 * *"},
    {"@WEEKLY", "0 0 * * 0"}, {"@DAILY", "0 0 * * *"},    {"@MIDNIGHT", "0 0 * * *"},
    {"@HOURLY", "0 * * * *"}};

std::vector<std::string> split_cron_fields(std::string_view text) {
  return absl::StrSplit(std::string{text}, absl::ByAnyChar(cron_whitespace), absl::SkipEmpty());
}

std::expected<cctz::time_zone, error> load_zone(std::string_view name) {
  if (name.empty() || equals_ignore_case(name, "UTC"))
    return cctz::utc_time_zone();
  // cctz would open any path, and caches every name that it is given.
  const bool is_valid_name =
      name.size() <= 64 && absl::ascii_isupper(name[0]) && !name.contains("//") &&
      std::ranges::all_of(name, [](char letter) {
        return absl::ascii_isalnum(letter) || std::string_view{"/_+-"}.contains(letter);
      });
  const char* configured_directory = std::getenv("TZDIR");
  const std::filesystem::path zone_directory =
      configured_directory != nullptr ? configured_directory : "/usr/share/zoneinfo";
  cctz::time_zone zone;
  if (std::error_code ignored; !is_valid_name ||
                               !std::filesystem::is_regular_file(zone_directory / name, ignored) ||
                               !cctz::load_time_zone(std::string{name}, &zone))
    return make_error(
        "unknown time zone '{}'; use a name such as Europe/Paris, in that letter case",
        name.substr(0, 64));
  return zone;
}

std::expected<std::string_view, error> expand_shorthand(std::string_view name) {
  for (const auto& [shorthand, expansion] : shorthands)
    if (equals_ignore_case(name, shorthand))
      return expansion;
  if (equals_ignore_case(name, "@REBOOT"))
    return make_error(
        "invalid cron expression: '{}' is not supported; add the job when the application "
        "starts",
        name);
  return make_error(
      "invalid cron expression: '{}' is not @yearly, @monthly, @weekly, @daily, @hourly or "
      "@every and a duration",
      name);
}

} // namespace

std::expected<cron_schedule, error>
cron_schedule::parse(std::string_view expression, std::string_view zone, cron_source source) {
  if (expression.size() > max_expression_bytes)
    return make_error("invalid cron expression: it is longer than {} bytes", max_expression_bytes);
  std::vector<std::string> fields = split_cron_fields(expression);
  cron_schedule schedule;
  schedule.zone_ = TRY(load_zone(zone));
  if (is_interval(expression)) {
    if (fields.size() != 2)
      return make_error("invalid cron expression: @every takes one duration, such as 90s or 1h30m");
    schedule.interval_ = TRY(parse_cron_interval(fields[1]));
    return schedule;
  }
  if (fields.size() == 1 && fields[0].starts_with('@'))
    fields = split_cron_fields(TRY(expand_shorthand(fields[0])));
  else if (source == cron_source::client)
    TRY(check_cron_dialect(fields));
  if (fields.size() != 5 && fields.size() != 6)
    return make_error(
        "invalid cron expression: '{}' has {} fields, not five, or six with seconds first",
        expression, fields.size());

  schedule.fields_ = TRY(cron_fields::parse(fields));
  constexpr cctz::civil_second epoch;
  if (!schedule.fields_.find_first_match(epoch, epoch.year() + search_years))
    return make_error("invalid cron expression: '{}' names a date that does not exist", expression);
  // By this date every zone follows its current rule, whatever its history.
  constexpr std::chrono::sys_days current_rule_date = std::chrono::year{2100} / 1 / 1;
  if (!schedule.find_next_run(current_rule_date)) {
    if (source == cron_source::client)
      return make_error(
          "invalid cron expression: '{}' matches only times that daylight saving skips in {}",
          expression, zone);
    // A stored entry keeps firing, as the gap ends.
    schedule.fields_.has_fixed_time = true;
  }
  return schedule;
}

bool cron_schedule::is_interval(std::string_view expression) {
  expression.remove_prefix(
      std::min(expression.find_first_not_of(cron_whitespace), expression.size()));
  return equals_ignore_case(expression.substr(0, expression.find_first_of(cron_whitespace)),
                            "@EVERY");
}

/// The first run later than `after` whose civil time is at least `from`.
auto cron_schedule::find_run(cctz::civil_second from, unix_seconds after) const
    -> std::optional<unix_seconds> {
  const cctz::year_t last_year = from.year() + search_years;
  while (const auto match = fields_.find_first_match(from, last_year)) {
    const auto occurrence = zone_.lookup(*match);
    if (occurrence.kind == cctz::time_zone::civil_lookup::SKIPPED) {
      if (has_fixed_time())
        return occurrence.trans;
      from = cctz::convert(occurrence.trans, zone_);
    } else if (occurrence.pre > after) {
      return occurrence.pre;
    } else if (!has_fixed_time()) {
      return occurrence.post;
    } else {
      from = *match + 1;
    }
  }
  return std::nullopt;
}

std::optional<unix_ms> cron_schedule::find_next_run(unix_ms time) const {
  if (interval_)
    return time <= unix_ms::max() - *interval_ ? std::optional{time + *interval_} : std::nullopt;
  const auto after = std::chrono::floor<std::chrono::seconds>(time);
  const cctz::civil_second local = cctz::convert(after, zone_);
  const auto run = find_run(local + 1, after);
  if (has_fixed_time())
    return run;
  // If the clock is set back before that run, earlier civil times occur again.
  const auto occurrence = zone_.lookup(local);
  if (after < occurrence.trans && (!run || *run >= occurrence.trans))
    return find_run(cctz::convert(occurrence.trans, zone_),
                    occurrence.trans - std::chrono::seconds{1});
  return run;
}

/// Counts the runs in [`begin`, `end`), where the UTC offset may change only at `begin`.
std::uint64_t cron_schedule::count_runs_at_one_offset(unix_seconds begin, unix_seconds end) const {
  constexpr std::chrono::seconds one_second{1};
  const cctz::civil_second local_begin = cctz::convert(begin, zone_);
  const cctz::civil_second local_end = local_begin + (end - begin).count();
  if (!has_fixed_time())
    return fields_.count_matches(local_begin, local_end);
  // The second occurrence of a repeated time does not fire.
  if (const auto occurrence = zone_.lookup(local_begin); occurrence.pre < begin)
    return fields_.count_matches(cctz::convert(occurrence.trans - one_second, zone_) + 1,
                                 local_end);
  // The times that are skipped just before `begin` share one run with `begin`.
  const cctz::civil_second gap_begin = cctz::convert(begin - one_second, zone_) + 1;
  return (fields_.count_matches(gap_begin, local_begin + 1) > 0 ? 1 : 0) +
         fields_.count_matches(local_begin + 1, local_end);
}

std::uint64_t cron_schedule::count_runs(unix_ms after, unix_ms through) const {
  using namespace std::chrono;
  if (through <= after)
    return 0;
  if (interval_)
    return (static_cast<std::uint64_t>(through.time_since_epoch().count()) -
            static_cast<std::uint64_t>(after.time_since_epoch().count())) /
           interval_->count();
  unix_seconds begin = floor<seconds>(after) + seconds{1};
  const unix_seconds end =
      std::min<unix_seconds>(floor<seconds>(through) + seconds{1}, begin + years{100});
  std::uint64_t run_count = 0;
  while (begin < end) {
    unix_seconds segment_end = end;
    if (cctz::time_zone::civil_transition transition; zone_.next_transition(begin, &transition))
      segment_end = std::clamp(zone_.lookup(transition.to).trans, begin + seconds{1}, end);
    run_count += count_runs_at_one_offset(begin, segment_end);
    begin = segment_end;
  }
  return run_count;
}

} // namespace troupe
