#include "store/jobs/cron_fields.hpp"

#include "store/base/bytes.hpp"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <bit>
#include <charconv>

namespace troupe {

namespace {

struct field_kind {
  std::string_view name;
  int min;
  int max;
  /// The names of the values from `min` on. A prefix of three letters is sufficient.
  std::span<const std::string_view> names;
};

constexpr std::string_view month_names[] = {"JANUARY",   "FEBRUARY", "MARCH",    "APRIL",
                                            "MAY",       "JUNE",     "JULY",     "AUGUST",
                                            "SEPTEMBER", "OCTOBER",  "NOVEMBER", "DECEMBER"};
constexpr std::string_view day_names[] = {"SUNDAY",   "MONDAY", "TUESDAY", "WEDNESDAY",
                                          "THURSDAY", "FRIDAY", "SATURDAY"};
constexpr field_kind second_field{"second", 0, 59};
constexpr field_kind minute_field{"minute", 0, 59};
constexpr field_kind hour_field{"hour", 0, 23};
constexpr field_kind day_field{"day of the month", 1, 31};
constexpr field_kind month_field{"month", 1, 12, month_names};
constexpr field_kind weekday_field{"weekday", 0, 7, day_names};

/// Multiplying a 7-bit weekday mask by this repeats it for five weeks.
constexpr std::uint64_t weekly_repeat = 1 | 1 << 7 | 1 << 14 | 1 << 21 | 1 << 28;

bool has_bit(std::uint64_t bits, std::int64_t value) {
  return (bits >> value & 1) != 0;
}

std::uint64_t get_low_bits(std::uint64_t bits, int bit_count) {
  return bits & ((std::uint64_t{1} << bit_count) - 1);
}

std::expected<int, error> parse_value(std::string_view text, const field_kind& kind) {
  for (int index = 0; const std::string_view name : kind.names) {
    if (text.size() >= 3 && equals_ignore_case(text, name.substr(0, text.size())))
      return kind.min + index;
    ++index;
  }
  int value = -1;
  if (std::from_chars(text.begin(), text.end(), value).ptr != text.end() || value < kind.min ||
      value > kind.max)
    return make_error("invalid cron expression: '{}' is not a valid {} from {} to {}", text,
                      kind.name, kind.min, kind.max);
  return value;
}

/// `*`, `a` or `a-b`, with or without `/step`. A range may wrap, as in `FRI-MON`.
std::expected<std::uint64_t, error> parse_term(std::string_view term, const field_kind& kind) {
  const std::string_view range = term.substr(0, term.find('/'));
  const bool stepped = range.size() < term.size();
  const int step =
      stepped ? TRY(parse_value(term.substr(range.size() + 1), {"step", 1, kind.max + 1})) : 1;
  // Both 0 and 7 are Sunday.
  const int period = kind.names.data() == day_names ? 7 : kind.max - kind.min + 1;
  int first = kind.min;
  int last = kind.min + period - 1;
  if (range != "*" && range != "?") {
    const std::size_t dash = range.find('-');
    first = TRY(parse_value(range.substr(0, dash), kind));
    if (dash != std::string_view::npos)
      last = TRY(parse_value(range.substr(dash + 1), kind));
    else
      last = stepped ? kind.max : first;
  }
  std::uint64_t bits = 0;
  for (int value = first; value <= last + (last < first ? period : 0); value += step)
    bits |= std::uint64_t{1} << (kind.min + (value - kind.min) % period);
  return bits;
}

std::expected<std::uint64_t, error> parse_field(const std::string& text, const field_kind& kind) {
  std::uint64_t bits = 0;
  for (const auto term : absl::StrSplit(text, ','))
    bits |= TRY(parse_term({term.data(), term.size()}, kind));
  return bits;
}

std::expected<void, error> parse_day_term(std::string_view term, cron_fields& fields) {
  if (term.ends_with('W') || term.ends_with('w'))
    return make_error(
        "invalid cron expression: '{}' uses W (nearest weekday), which is not supported", term);
  if (equals_ignore_case(term, "L"))
    fields.days_from_end |= std::uint64_t{1} << 31;
  else if (equals_ignore_case(term.substr(0, 2), "L-"))
    fields.days_from_end |=
        std::uint64_t{1} << (31 - TRY(parse_value(term.substr(2), {"day offset after L-", 0, 30})));
  else
    fields.days |= TRY(parse_term(term, day_field));
  return {};
}

std::expected<void, error> parse_weekday_term(std::string_view term, cron_fields& fields) {
  if (equals_ignore_case(term, "L"))
    return make_error(
        "invalid cron expression: 'L' alone is not a weekday; use SAT for the last day of "
        "the week, or FRIL for the last Friday of the month");
  if (const std::size_t separator = term.find('#'); separator != std::string_view::npos) {
    const int weekday = TRY(parse_value(term.substr(0, separator), weekday_field)) % 7;
    const int week = TRY(parse_value(term.substr(separator + 1), {"week number after #", 1, 5}));
    fields.nth_weekdays |= std::uint64_t{1} << (7 * (week - 1) + weekday);
  } else if (term.ends_with('L') || term.ends_with('l')) {
    term.remove_suffix(1);
    fields.last_weekdays |= std::uint64_t{1} << TRY(parse_value(term, weekday_field)) % 7;
  } else {
    fields.nth_weekdays |= TRY(parse_term(term, weekday_field)) * weekly_repeat;
  }
  return {};
}

bool starts_with_wildcard(std::string_view field) {
  return field.starts_with('*') || field.starts_with('?');
}

/// Counts the matching times of day that are earlier than that of `time`.
std::uint64_t count_earlier_times(const cron_fields& fields, cctz::civil_second time) {
  const bool hour_matches = has_bit(fields.hours, time.hour());
  std::uint64_t count = std::popcount(get_low_bits(fields.hours, time.hour()));
  count *= std::popcount(fields.minutes);
  if (hour_matches)
    count += std::popcount(get_low_bits(fields.minutes, time.minute()));
  count *= std::popcount(fields.seconds);
  if (hour_matches && has_bit(fields.minutes, time.minute()))
    count += std::popcount(get_low_bits(fields.seconds, time.second()));
  return count;
}

} // namespace

std::expected<cron_fields, error> cron_fields::parse(std::span<const std::string> texts) {
  cron_fields fields;
  fields.seconds = texts.size() == 6 ? TRY(parse_field(texts[0], second_field)) : 1;
  texts = texts.last(5);
  fields.minutes = TRY(parse_field(texts[0], minute_field));
  fields.hours = TRY(parse_field(texts[1], hour_field));
  for (const auto term : absl::StrSplit(texts[2], ','))
    TRY(parse_day_term({term.data(), term.size()}, fields));
  fields.months = TRY(parse_field(texts[3], month_field));
  for (const auto term : absl::StrSplit(texts[4], ','))
    TRY(parse_weekday_term({term.data(), term.size()}, fields));
  fields.either_day = !starts_with_wildcard(texts[2]) && !starts_with_wildcard(texts[4]);
  // `0/n` is how Quartz spells `*/n`.
  fields.has_fixed_time = std::ranges::none_of(texts.first(2), [](const std::string& text) {
    return starts_with_wildcard(text) || text.starts_with("0/");
  });
  return fields;
}

std::uint64_t cron_fields::get_day_mask(cctz::civil_month month) const {
  if (!has_bit(months, month.month()))
    return 0;
  const cctz::civil_day first_day{month};
  const int day_count = static_cast<int>(cctz::civil_day{month + 1} - first_day);
  const int first_weekday = (static_cast<int>(cctz::get_weekday(first_day)) + 1) % 7;
  // Turns a mask of weekdays into one of the days 1 to 7.
  const auto map_to_days = [&](std::uint64_t weekdays) {
    return get_low_bits(get_low_bits(weekdays, 7) * weekly_repeat >> first_weekday, 7) << 1;
  };
  const int last_week_start = day_count - 6;
  std::uint64_t by_weekday = map_to_days(last_weekdays) * weekly_repeat >> last_week_start
                                                                               << last_week_start;
  for (int offset = 0; offset < day_count; offset += 7)
    by_weekday |= map_to_days(nth_weekdays >> offset) << offset;
  const std::uint64_t by_date = days | days_from_end >> (31 - day_count);
  const std::uint64_t mask = either_day ? by_date | by_weekday : by_date & by_weekday;
  return get_low_bits(mask >> 1, day_count) << 1;
}

std::optional<cctz::civil_second> cron_fields::find_first_match(cctz::civil_second time,
                                                                cctz::year_t last_year) const {
  while (time.year() <= last_year) {
    const std::uint64_t remaining_days = get_day_mask(cctz::civil_month{time}) >> time.day();
    // The sentinel bit at each field's limit carries into the next larger unit.
    const int hour_step = std::countr_zero((hours | 1ULL << 24) >> time.hour());
    const int minute_step = std::countr_zero((minutes | 1ULL << 60) >> time.minute());
    const int second_step = std::countr_zero((seconds | 1ULL << 60) >> time.second());
    if (remaining_days == 0)
      time = cctz::civil_month{time} + 1;
    else if (!has_bit(remaining_days, 0))
      time = cctz::civil_day{time} + std::countr_zero(remaining_days);
    else if (hour_step > 0)
      time = cctz::civil_hour{time} + hour_step;
    else if (minute_step > 0)
      time = cctz::civil_minute{time} + minute_step;
    else if (second_step > 0)
      time += second_step;
    else
      return time;
  }
  return std::nullopt;
}

std::uint64_t cron_fields::count_matches(cctz::civil_second begin, cctz::civil_second end) const {
  if (end <= begin)
    return 0;
  const std::uint64_t daily_count =
      std::popcount(hours) * std::popcount(minutes) * std::popcount(seconds);
  const auto count_earlier_in_month = [&](cctz::civil_second time) {
    const std::uint64_t mask = get_day_mask(cctz::civil_month{time});
    return std::popcount(get_low_bits(mask, time.day())) * daily_count +
           (has_bit(mask, time.day()) ? count_earlier_times(*this, time) : 0);
  };
  std::uint64_t count = count_earlier_in_month(end);
  for (cctz::civil_month month{begin}; month < cctz::civil_month{end}; ++month)
    count += std::popcount(get_day_mask(month)) * daily_count;
  return count - count_earlier_in_month(begin);
}

} // namespace troupe
