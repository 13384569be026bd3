#include "store/jobs/cron_dialects.hpp"

#include "store/base/bytes.hpp"
#include "store/jobs/cron_fields.hpp"
#include "store/jobs/cron_interval.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>

namespace troupe {

namespace {

using cron_field_texts = std::vector<std::string>;

/// Replaces the weekday numbers of `field` with names. `sunday_digit` is '1' for Quartz and AWS,
/// and '0' for this server. Returns nothing if a number is below `sunday_digit`.
std::optional<std::string> convert_weekdays_to_names(const std::string& field, char sunday_digit) {
  static constexpr const char* names[] = {"SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN"};
  cron_field_texts terms = absl::StrSplit(field, ',');
  for (std::string& term : terms) {
    const std::string range = term.substr(0, term.find_first_of("/#"));
    const std::string suffix = term.substr(range.size());
    term.clear();
    for (const char character : range) {
      if (character < '0' || character > '7')
        term += character;
      else if (character >= sunday_digit)
        term += names[character - sunday_digit];
      else
        return std::nullopt;
    }
    // A step with no upper bound ends at weekday 7.
    if (range.size() == 1 && term != range && suffix.starts_with('/'))
      term += std::string{"-"} + names['7' - sunday_digit];
    term += suffix;
  }
  return absl::StrJoin(terms, ",");
}

/// The advice for an AWS or Quartz expression whose last field is the year.
std::string describe_equivalent(std::span<const std::string> fields) {
  const std::string& year = fields.back();
  cron_field_texts converted{fields.begin(), fields.end() - 1};
  std::ranges::replace(converted, std::string{"?"}, std::string{"*"});
  std::string& weekday = converted.back();
  weekday = equals_ignore_case(weekday, "L")
                ? "SAT"
                : convert_weekdays_to_names(weekday, '1').value_or(weekday);
  if (const auto parsed = cron_fields::parse(converted); !parsed)
    return fmt::format("it has no equivalent here ({})", parsed.error().message());
  const std::string equivalent = absl::StrJoin(converted, " ");
  if (year == "*" || year == "?")
    return fmt::format("use '{}'", equivalent);
  return fmt::format("the year '{}' is not supported; for every year, use '{}'", year, equivalent);
}

error make_aws_error(std::string_view expression, std::span<const std::string> fields) {
  return make_error(
      "invalid cron expression: '{}' is in AWS syntax (minute, hour, day, month, weekday, "
      "year), but six fields here start with seconds; {}",
      expression, describe_equivalent(fields));
}

/// Rejects `cron(...)` and `rate(...)`.
std::expected<void, error> check_aws_wrapper(const std::string& expression) {
  const std::string_view prefix = std::string_view{expression}.substr(0, 5);
  if (!equals_ignore_case(prefix, "CRON(") && !equals_ignore_case(prefix, "RATE("))
    return {};
  const cron_field_texts arguments =
      absl::StrSplit(expression.substr(5), absl::ByAnyChar(" )"), absl::SkipEmpty());
  if (equals_ignore_case(prefix, "CRON(")) {
    if (arguments.size() == 6)
      return make_aws_error(expression, arguments);
    return make_error(
        "invalid cron expression: cron(...) is AWS syntax; give the fields without it");
  }
  if (arguments.size() == 2) {
    std::string unit = absl::AsciiStrToLower(arguments[1]);
    if (unit.ends_with('s'))
      unit.pop_back();
    if ((unit == "minute" || unit == "hour" || unit == "day") &&
        parse_cron_interval(arguments[0] + unit[0]))
      return make_error("invalid cron expression: '{}' is in AWS syntax; use '@every {}{}'",
                        expression, arguments[0], unit[0]);
  }
  return make_error("invalid cron expression: '{}' is in AWS syntax; use @every and a duration",
                    expression);
}

/// Six fields with `?` as the day are valid in Spring (1 is Monday) and Quartz (1 is Sunday).
std::expected<void, error> check_weekday_numbering(std::span<const std::string> fields) {
  const auto quartz_weekdays = convert_weekdays_to_names(fields[5], '1');
  if (!quartz_weekdays)
    return {};
  cron_field_texts converted{fields.begin(), fields.end()};
  converted[5] = *quartz_weekdays;
  auto as_quartz = cron_fields::parse(converted);
  if (!as_quartz || as_quartz.value() == TRY(cron_fields::parse(fields)))
    return {};
  return make_error(
      "invalid cron expression: the weekday '{}' is ambiguous with '?' as the day; use '{}' "
      "if 1 is Sunday (Quartz), or '{}' if 1 is Monday (cron, Spring)",
      fields[5], *quartz_weekdays, *convert_weekdays_to_names(fields[5], '0'));
}

} // namespace

std::expected<void, error> check_cron_dialect(std::span<const std::string> fields) {
  if (fields.empty())
    return {};
  const std::string expression = absl::StrJoin(fields, " ");
  if (std::string_view{"\"'`"}.contains(expression[0]))
    return make_error("invalid cron expression: remove the quotes around {}", expression);
  const std::string_view first_field = fields[0];
  if (equals_ignore_case(first_field.substr(0, 8), "CRON_TZ=") ||
      equals_ignore_case(first_field.substr(0, 3), "TZ="))
    return make_error(
        "invalid cron expression: the prefix '{}' is not supported; give the time zone in "
        "the TZ option",
        first_field);
  TRY(check_aws_wrapper(expression));
  if (fields.size() == 7)
    return make_error("invalid cron expression: '{}' has 7 fields, as in Quartz with a year; {}",
                      expression, describe_equivalent(fields));
  if (fields.size() != 5 && fields.size() != 6)
    return {};
  // AWS requires `?` as either its day or its weekday, which are the hour and the month here.
  if (fields.size() == 6 && (fields[2] == "?" || fields[4] == "?"))
    return make_aws_error(expression, fields);
  const std::size_t day_index = fields.size() - 3;
  for (std::size_t index = 0; index + 1 < fields.size(); ++index)
    if (index != day_index && fields[index].contains('?'))
      return make_error(
          "invalid cron expression: field {} of '{}' has '?', which is valid only as the "
          "day of the month or the weekday; use '*'",
          index + 1, expression);
  if (fields.size() == 6 && fields[day_index] == "?")
    return check_weekday_numbering(fields);
  return {};
}

} // namespace troupe
