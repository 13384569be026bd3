#include "clients/cli/job_options.hpp"

#include "clients/cli/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ctime>

namespace troupe::cli {
namespace {

using std::chrono::milliseconds;
using value_list = job_option::value_list;

/// A longer duration could overflow when it is added to a time point.
constexpr std::chrono::duration<double, std::milli> max_parsed_duration =
    std::chrono::nanoseconds::max() / 2;

[[noreturn]] void throw_invalid_value(std::string_view text, std::string_view expected) {
  throw std::invalid_argument{
      fmt::format("\"{}\" is not {}", escape_and_truncate(text, 40), expected)};
}

template <class Number>
void check_range(std::string_view name, Number number, Number min_value, Number max_value,
                 std::string_view unit = "") {
  if (number < min_value || number > max_value)
    throw std::invalid_argument{fmt::format("{}: {}{} is outside the server's range of {} to {}",
                                            name, number, unit, min_value, max_value)};
}

bool is_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

std::int64_t parse_integer(std::string_view text, std::int64_t min_value, std::int64_t max_value) {
  if (text.ends_with(".0")) // Data frame libraries write integers this way.
    text.remove_suffix(2);
  std::int64_t number = 0;
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (status != std::errc{} || end != text.data() + text.size() || number < min_value ||
      number > max_value)
    throw_invalid_value(text, fmt::format("an integer from {} to {}", min_value, max_value));
  return number;
}

bool parse_flag(std::string_view text) {
  if (text != "true" && text != "false")
    throw_invalid_value(text, "true or false");
  return text == "true";
}

std::string parse_name(const std::string& text) {
  if (text.empty())
    throw_invalid_value(text, "a name of at least 1 byte");
  return text;
}

std::string parse_id(const std::string& text) {
  if (text.starts_with('@') && is_digits(text.substr(1)))
    throw_invalid_value(text, "a custom id: that form is reserved for generated ids");
  return parse_name(text);
}

milliseconds parse_lease(std::string_view text) {
  const milliseconds lease = parse_duration(text);
  if (lease.count() == 0)
    throw_invalid_value(text, "a positive duration");
  return lease;
}

std::chrono::sys_time<milliseconds> parse_time(const std::string& text) {
  // A shorter number is probably in seconds, and would be read as a time in 1970.
  constexpr std::size_t unix_ms_digits = 13;
  if (is_digits(text) && text.size() == unix_ms_digits)
    return std::chrono::sys_time<milliseconds>{milliseconds{parse_integer(text, 0, INT64_MAX)}};
  std::tm parts{};
  const char* remaining = ::strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  if (remaining == nullptr) // The format of databases and data frames.
    remaining = ::strptime(text.c_str(), "%Y-%m-%d %H:%M:%S", &parts);
  double fraction = 0;
  if (remaining != nullptr && *remaining == '.')
    remaining =
        std::from_chars(remaining, text.data() + text.size(), fraction, std::chars_format::fixed)
            .ptr;
  remaining = remaining != nullptr ? ::strptime(remaining, " %z", &parts) : nullptr;
  const long offset = parts.tm_gmtoff;
  const int day = parts.tm_mday;
  const std::time_t seconds = ::timegm(&parts) - offset;
  if (remaining == nullptr || *remaining != '\0' || parts.tm_mday != day || seconds < 0)
    throw_invalid_value(text,
                        "a time with its zone, such as 2030-01-31T09:00:00Z, or Unix milliseconds");
  return std::chrono::sys_seconds{std::chrono::seconds{seconds}} +
         milliseconds{std::llround(fraction * 1000)};
}

template <auto Member, auto Parse>
void set_member(sdk::job_options& target, value_list values) {
  target.*Member = Parse(values[0]);
}

template <auto Member, std::int64_t Min, std::int64_t Max>
void set_integer_member(sdk::job_options& target, value_list values) {
  target.*Member = parse_integer(values[0], Min, Max);
}

void set_backoff(sdk::job_options& target, value_list values) {
  target.backoff = {parse_duration(values[0]), parse_duration(values[1])};
  if (target.backoff->base > target.backoff->max)
    throw std::invalid_argument{"BASE must not exceed MAX"};
}

void add_parents(sdk::job_options& target, value_list values) {
  for (std::size_t i = 0; i < values.size(); i += 2)
    target.after.push_back({values[i], values[i + 1]});
}

constexpr job_option job_option_table[] = {
    {"id", "ID", 1, false, "The job's id. Adding the same id again changes nothing",
     set_member<&sdk::job_options::id, parse_id>},
    {"priority", "N", 1, false, "Higher priorities run first (0)",
     set_integer_member<&sdk::job_options::priority, INT32_MIN, INT32_MAX>},
    {"delay", "DURATION", 1, true, "Delay the job by this long",
     set_member<&sdk::job_options::delay, parse_duration>},
    {"at", "TIME", 1, false, "Delay the job until this time, such as 2030-01-31T09:00:00Z",
     set_member<&sdk::job_options::at, parse_time>},
    {"ttl", "DURATION", 1, true, "Expire the job unless it starts within this time",
     set_member<&sdk::job_options::ttl, parse_duration>},
    {"attempts", "N", 1, false, "The job is dead after this many failures (10)",
     set_integer_member<&sdk::job_options::attempts, 1, INT64_MAX>},
    {"max-lost", "N", 1, false, "The job is dead after this many lost leases (5)",
     set_integer_member<&sdk::job_options::max_lost, 1, INT64_MAX>},
    {"backoff", "BASE MAX", 2, true, "The retry delay doubles from BASE up to MAX (1s 1h)",
     set_backoff},
    {"lease", "DURATION", 1, true,
     "The job is redelivered if its worker does not renew within this time (30s)",
     set_member<&sdk::job_options::lease, parse_lease>},
    {"timeout", "DURATION", 1, true, "An attempt fails after this long",
     set_member<&sdk::job_options::timeout, parse_duration>},
    {"group", "NAME", 1, false, "The job's tenant group. Groups are served round robin",
     set_member<&sdk::job_options::group, parse_name>},
    {"unique", "KEY", 1, false, "Add nothing while a job with this key is unfinished",
     set_member<&sdk::job_options::unique, parse_name>},
    {"replace", "", 0, false, "With --unique: replace that job's payload",
     set_member<&sdk::job_options::replace, parse_flag>},
    {"debounce", "DURATION", 1, true, "With --unique: replace that job, and delay it by this long",
     set_member<&sdk::job_options::debounce, parse_duration>},
    {"after", "QUEUE ID", 2, false, "Wait until that job is done. Can be repeated", add_parents},
    {"regardless", "", 0, false, "With --after: run even if those jobs fail",
     set_member<&sdk::job_options::regardless, parse_flag>},
    {"keep", "DURATION", 1, true, "How long the job is retained after it ends (1h)",
     set_member<&sdk::job_options::keep, parse_duration>},
};

} // namespace

std::span<const job_option> get_job_options() {
  return job_option_table;
}

const job_option& find_job_option(std::string_view name) {
  const auto matches_char = [](unsigned char actual, char expected) {
    return (actual == '_' ? '-' : std::tolower(actual)) == expected;
  };
  for (const job_option& option : job_option_table)
    if (std::ranges::equal(name, option.name, matches_char))
      return option;
  throw_invalid_value(name, R"(a job option: a record's own data belongs inside "payload")");
}

void apply_job_option(const job_option& option, value_list values, sdk::job_options& target) {
  const std::size_t expected_count = std::max<std::size_t>(option.value_count, 1);
  try {
    if (option.set_values == add_parents ? values.size() % expected_count != 0
                                         : values.size() != expected_count)
      throw std::invalid_argument{expected_count == 1 ? "expected one value"
                                                      : "expected a pair of values"};
    option.set_values(target, values);
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument{fmt::format("{}: {}", option.name, error.what())};
  }
}

void check_option_combination(const sdk::job_options& options) {
  const auto require = [](bool condition, const char* message) {
    if (!condition)
      throw std::invalid_argument{message};
  };
  const bool is_replacement = options.replace || options.debounce;
  require(options.delay.has_value() + options.at.has_value() + options.debounce.has_value() <= 1,
          "only one of delay, at and debounce can be given");
  require(!is_replacement || options.unique, "replace and debounce require unique");
  require(!is_replacement || (!options.id && options.after.empty()),
          "replace and debounce cannot be combined with id or after");
  require(!options.regardless || !options.after.empty(), "regardless requires after");
}

void check_option_limits(const sdk::job_options& options, const sdk::server_limits& limits) {
  for (const auto& [name, text] :
       {std::pair{"id", &options.id}, {"group", &options.group}, {"unique", &options.unique}})
    if (*text)
      check_range(name, (*text)->size(), std::size_t{1}, limits.max_name_bytes, " bytes");
  if (options.priority)
    check_range<std::int64_t>("priority", *options.priority, limits.min_priority,
                              limits.max_priority);
  for (const auto& [name, count] :
       {std::pair{"attempts", options.attempts}, {"max-lost", options.max_lost}})
    check_range<std::int64_t>(name, count.value_or(1), 1, limits.max_attempts);
  for (const auto& [name, duration] : {std::pair{"delay", options.delay},
                                       {"ttl", options.ttl},
                                       {"lease", options.lease},
                                       {"timeout", options.timeout},
                                       {"debounce", options.debounce},
                                       {"keep", options.keep}})
    check_duration_limit(name, duration.value_or(milliseconds{}), limits);
  if (options.backoff)
    check_duration_limit("backoff", options.backoff->max, limits);
}

void check_duration_limit(std::string_view name, milliseconds duration,
                          const sdk::server_limits& limits) {
  check_range<std::int64_t>(name, duration.count(), 0, limits.max_duration.count(), " ms");
}

milliseconds parse_duration(std::string_view text) {
  constexpr std::pair<std::string_view, double> units[] = {
      {"ms", 1}, {"s", 1e3}, {"m", 60e3}, {"h", 3600e3}, {"d", 86400e3}};
  double number = -1;
  const char* end = text.data() + text.size();
  const std::string_view unit{std::from_chars(text.data(), end, number).ptr, end};
  for (const auto& [name, scale] : units)
    if ((unit == name || text == "0") && number >= 0 &&
        number * scale <= max_parsed_duration.count())
      return milliseconds{std::llround(number * scale)};
  throw_invalid_value(text, "a duration with its unit, such as 250ms, 30s, 5m, 2h or 7d");
}

} // namespace troupe::cli
