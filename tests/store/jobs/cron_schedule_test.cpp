#include "store/jobs/cron_schedule.hpp"
#include "support/catch.hpp"

#include <algorithm>
#include <functional>

namespace troupe::cron_schedule_test {
namespace {

using namespace std::chrono_literals;

constexpr const char* time_format = "%Y-%m-%d %H:%M:%S";

unix_ms parse_time(const std::string& text) {
  unix_ms time;
  REQUIRE(cctz::parse(time_format, text, cctz::utc_time_zone(), &time));
  return time;
}

cron_schedule parse_schedule(std::string_view expression, std::string_view zone = "",
                             cron_source source = cron_source::client) {
  auto schedule = cron_schedule::parse(expression, zone, source);
  INFO((schedule ? "" : schedule.error().message()));
  REQUIRE(bool{schedule});
  return schedule.value();
}

std::string get_error(std::string_view expression, std::string_view zone = "") {
  const auto schedule = cron_schedule::parse(expression, zone);
  return schedule ? "accepted" : schedule.error().message();
}

/// Formats the next `count` runs after `after`, in UTC.
std::string format_next_runs(std::string_view expression, const std::string& after, int count,
                             std::string_view zone = "") {
  auto schedule = cron_schedule::parse(expression, zone);
  if (!schedule)
    return schedule.error().message();
  unix_ms time = parse_time(after);
  std::string text;
  for (; count > 0; --count) {
    time = schedule.value().find_next_run(time).value();
    text += (text.empty() ? "" : ", ") + cctz::format(time_format, time, cctz::utc_time_zone());
  }
  return text;
}

const std::string friday = "2027-01-01 12:00:00";

TEST_CASE("cron accepts the common expression forms", "[cron]") {
  CHECK(format_next_runs("*/20 * * * *", friday, 2) == "2027-01-01 12:20:00, 2027-01-01 12:40:00");
  CHECK(format_next_runs("15,45 * * * * *", friday, 2) ==
        "2027-01-01 12:00:15, 2027-01-01 12:00:45");
  CHECK(format_next_runs("5/30 * * * *", friday, 2) == "2027-01-01 12:05:00, 2027-01-01 12:35:00");
  CHECK(format_next_runs("0 9-17/4 * * *", friday, 2) ==
        "2027-01-01 13:00:00, 2027-01-01 17:00:00");
  CHECK(format_next_runs("0 0 1 Feb,december ?", friday, 2) ==
        "2027-02-01 00:00:00, 2027-12-01 00:00:00");
  CHECK(format_next_runs("0 0 * * sun-MON", friday, 2) ==
        "2027-01-03 00:00:00, 2027-01-04 00:00:00");
  CHECK(format_next_runs("0 0 29 2 *", friday, 2) == "2028-02-29 00:00:00, 2032-02-29 00:00:00");
  for (const auto* weekly :
       {"@weekly", " @WEEKLY\r\n", "00 00 * * 7", "0\t0  * * Sunday", "0 0 0 ? * 0"})
    CHECK(format_next_runs(weekly, friday, 2) == "2027-01-03 00:00:00, 2027-01-10 00:00:00");
  for (const auto* weekend : {"0 0 * * SAT-SUN", "0 0 * * 6-7", "0 0 * * 0,6"})
    CHECK(format_next_runs(weekend, friday, 3) ==
          "2027-01-02 00:00:00, 2027-01-03 00:00:00, 2027-01-09 00:00:00");
}

TEST_CASE("a date and a weekday together mean either", "[cron]") {
  CHECK(format_next_runs("0 0 5 * MON", friday, 3) ==
        "2027-01-04 00:00:00, 2027-01-05 00:00:00, 2027-01-11 00:00:00");
}

TEST_CASE("a skipped time fires as the gap ends, and a repeated time fires once", "[cron]") {
  CHECK(format_next_runs("15,30 2 * * *", "2027-03-27 12:00:00", 2, "Europe/Paris") ==
        "2027-03-28 01:00:00, 2027-03-29 00:15:00");
  CHECK(format_next_runs("30 2 * * *", "2027-10-30 12:00:00", 2, "Europe/Paris") ==
        "2027-10-31 00:30:00, 2027-11-01 01:30:00");
  CHECK(format_next_runs("30 2 * * *", "2027-10-31 01:10:00", 1, "Europe/Paris") ==
        "2027-11-01 01:30:00");
}

TEST_CASE("a wildcard hour or minute follows the local clock through daylight saving", "[cron]") {
  CHECK(format_next_runs("30 * * * *", "2027-10-31 00:00:00", 3, "Europe/Paris") ==
        "2027-10-31 00:30:00, 2027-10-31 01:30:00, 2027-10-31 02:30:00");
  CHECK(format_next_runs("*/30 2 * * *", "2027-10-31 00:10:00", 3, "Europe/Paris") ==
        "2027-10-31 00:30:00, 2027-10-31 01:00:00, 2027-10-31 01:30:00");
  CHECK(format_next_runs("30 * * * *", "2027-03-28 00:40:00", 1, "Europe/Paris") ==
        "2027-03-28 01:30:00");
  for (const auto* expression : {"@hourly", "* 2 * * *", "0 */2 * * *", "0 0 0/2 * * ?"})
    CHECK_FALSE(parse_schedule(expression).has_fixed_time());
  for (const auto* expression : {"@daily", "0,30 1-3 * * *", "* 30 2 * * *"})
    CHECK(parse_schedule(expression).has_fixed_time());
}

/// Simulates cron(8) minute by minute, and returns the runs in (`after`, `through`].
std::vector<unix_ms> simulate_cron(const std::function<bool(cctz::civil_minute)>& matches,
                                   bool has_fixed_time, const cctz::time_zone& zone, unix_ms after,
                                   unix_ms through) {
  std::vector<unix_ms> run_times;
  cctz::civil_minute latest{cctz::convert(after, zone)};
  for (unix_ms time = after + 1min; time <= through; time += 1min) {
    const cctz::civil_minute local{cctz::convert(time, zone)};
    bool is_due = !has_fixed_time && matches(local);
    while (has_fixed_time && latest < local)
      is_due |= matches(++latest);
    if (is_due)
      run_times.push_back(time);
  }
  return run_times;
}

TEST_CASE("runs and their count agree with a simulation of cron across transitions", "[cron]") {
  struct oracle {
    const char* expression;
    bool has_fixed_time;
    std::function<bool(cctz::civil_minute)> matches;
  };
  const oracle oracles[] = {
      {"* * * * *", false, [](auto) { return true; }},
      {"45 * * * *", false, [](auto time) { return time.minute() == 45; }},
      {"0 */2 * * *", false, [](auto time) { return time.minute() == 0 && time.hour() % 2 == 0; }},
      {"*/20 0,2 * * *", false,
       [](auto time) { return time.minute() % 20 == 0 && (time.hour() == 0 || time.hour() == 2); }},
      {"*/15 * * * SUN", false,
       [](auto time) {
         return time.minute() % 15 == 0 &&
                cctz::get_weekday(cctz::civil_day{time}) == cctz::weekday::sunday;
       }},
      {"0 0 * * *", true, [](auto time) { return time.minute() == 0 && time.hour() == 0; }},
      {"15 2 * * *", true, [](auto time) { return time.minute() == 15 && time.hour() == 2; }},
      {"0-59/15 23-3 * * *", true,
       [](auto time) { return time.minute() % 15 == 0 && (time.hour() + 1) % 24 <= 4; }}};
  // Transitions of 1 hour, 30 minutes and 2 hours, at midnight, and of a whole day.
  const auto [zone_name, date] =
      GENERATE(table<std::string, std::string>({{"America/Los_Angeles", "2024-03-10"},
                                                {"America/Los_Angeles", "2024-11-03"},
                                                {"Australia/Lord_Howe", "2024-04-06"},
                                                {"Australia/Lord_Howe", "2024-10-05"},
                                                {"Antarctica/Troll", "2024-03-31"},
                                                {"Antarctica/Troll", "2024-10-27"},
                                                {"America/Havana", "2024-03-10"},
                                                {"America/Havana", "2024-11-03"},
                                                {"America/Santiago", "2024-04-07"},
                                                {"America/Santiago", "2024-09-08"},
                                                {"Pacific/Apia", "2011-12-30"}}));
  cctz::time_zone zone;
  REQUIRE(cctz::load_time_zone(zone_name, &zone));
  const unix_ms begin = parse_time(date + " 00:00:00") - 6h;
  const unix_ms end = begin + 30h;
  REQUIRE(zone.lookup(begin).offset != zone.lookup(end).offset);
  for (const auto& [expression, has_fixed_time, matches] : oracles) {
    const cron_schedule schedule = parse_schedule(expression, zone_name);
    const auto expected = simulate_cron(matches, has_fixed_time, zone, begin, end + 192h);
    const auto count_through = [&](unix_ms time) -> std::uint64_t {
      return std::ranges::upper_bound(expected, time) - expected.begin();
    };
    for (unix_ms step = begin + 15min; step < end; step += 15min) {
      for (const unix_ms time : {step - 1ms, step}) {
        CAPTURE(zone_name, expression, time.time_since_epoch().count());
        REQUIRE(schedule.find_next_run(time) == expected.at(count_through(time)));
        REQUIRE(schedule.count_runs(begin, time) == count_through(time));
        REQUIRE(schedule.count_runs(time, end) == count_through(end) - count_through(time));
      }
    }
  }
}

TEST_CASE("cron counts runs over long spans", "[cron]") {
  const unix_ms begin = parse_time(friday);
  const unix_ms end = parse_time("2047-01-01 12:00:00");
  const cron_schedule each_second = parse_schedule("* * * * * *", "Europe/Paris");
  CHECK(each_second.count_runs(begin, end) == 7305 * 86'400);
  CHECK(each_second.count_runs(begin + 1ms, begin + 999ms) == 0);
  CHECK(each_second.count_runs(end, begin) == 0);
  CHECK(each_second.count_runs(begin, unix_ms::max()) == 3'155'695'200);
  CHECK(parse_schedule("30 2 * * *", "Europe/Paris").count_runs(begin, end) == 7305);
  CHECK(parse_schedule("10,20 0 0 L * *").count_runs(begin, end) == 480);
}

TEST_CASE("L and # select days relative to the month", "[cron]") {
  CHECK(format_next_runs("0 6 15,l * *", "2028-02-01 00:00:00", 2) ==
        "2028-02-15 06:00:00, 2028-02-29 06:00:00");
  CHECK(format_next_runs("0 0 L-30 * *", friday, 1) == "2027-03-01 00:00:00");
  CHECK(format_next_runs("0 0 * 2 FRI#5", friday, 1) == "2036-02-29 00:00:00");
  const auto is_friday = [](auto day) { return cctz::get_weekday(day) == cctz::weekday::friday; };
  const auto is_last_friday = [&](auto day) { return is_friday(day) && (day + 7).day() <= 7; };
  const std::pair<const char*, std::function<bool(cctz::civil_day)>> oracles[] = {
      {"0 0 L * *", [](auto day) { return (day + 1).day() == 1; }},
      {"0 0 l-3 * ?", [](auto day) { return (day + 4).day() == 1; }},
      {"0 0 * * 5L", is_last_friday},
      {"0 0 0 ? * fril", is_last_friday},
      {"0 0 * * 7L", [&](auto day) { return is_friday(day - 2) && (day + 7).day() <= 7; }},
      {"0 0 * * Fri#3", [&](auto day) { return is_friday(day) && (day.day() + 6) / 7 == 3; }},
      {"0 0 L * 5#5,SAT", [&](auto day) {
         return (day + 1).day() == 1 || (is_friday(day) && day.day() > 28) || is_friday(day - 1);
       }}};
  for (const auto& [expression, matches] : oracles) {
    const cron_schedule schedule = parse_schedule(expression);
    unix_ms time = parse_time("2026-12-31 12:00:00");
    for (cctz::civil_day day{2027, 1, 1}; day.year() < 2037; ++day) {
      if (!matches(day))
        continue;
      CAPTURE(expression, day);
      time = schedule.find_next_run(time).value();
      REQUIRE(cctz::convert(time, cctz::utc_time_zone()) == day);
    }
  }
  CHECK_THAT(get_error("0 0 L-31 * *"), contains("'31' is not a valid day offset"));
  CHECK_THAT(get_error("0 0 L-29 2 *"), contains("does not exist"));
  CHECK_THAT(get_error("0 0 * * FRI#6"), contains("'6' is not a valid week number"));
  CHECK_THAT(get_error("0 0 * * L"), contains("'L' alone"));
  CHECK_THAT(get_error("0 0 LW * *"), contains("'LW' uses W"));
  CHECK_THAT(get_error("0 0 15w * *"), contains("'15w' uses W"));
}

TEST_CASE("@every fires at a fixed interval", "[cron]") {
  CHECK(parse_schedule("@every 1h30m").get_interval() == 90min);
  CHECK(parse_schedule(" @EVERY\t1.1h\n").get_interval() == 66min);
  CHECK(parse_schedule("@every 2d500ms").get_interval() == 48h + 500ms);
  CHECK(parse_schedule("@every 1000ms").get_interval() == 1s);
  CHECK(parse_schedule("@every 36500d").get_interval() == 36'500 * 24h);
  CHECK_FALSE(parse_schedule("@hourly").get_interval());
  CHECK(cron_schedule::is_interval(" @Every 1m"));
  for (const auto* expression : {"", " ", "@everyday", "* * * * *"})
    CHECK_FALSE(cron_schedule::is_interval(expression));

  const cron_schedule schedule = parse_schedule("@every 90s", "Europe/Paris");
  const unix_ms time = parse_time(friday) + 7ms;
  CHECK_FALSE(schedule.has_fixed_time());
  CHECK(schedule.find_next_run(time) == time + 90s);
  CHECK_FALSE(schedule.find_next_run(unix_ms::max()));
  CHECK(schedule.count_runs(time, time + 180s) == 2);
  CHECK(schedule.count_runs(time, time + 180s - 1ms) == 1);

  for (const std::string duration : {"90", "m", "-1m", "1M", "1w", "1h30", "1..5s", "1e3s"})
    CHECK_THAT(get_error("@every " + duration), contains("'" + duration + "' is not a duration"));
  for (const std::string duration : {"0s", "999ms", "36500d1ms", "99999999999999999999999h"})
    CHECK_THAT(get_error("@every " + duration), contains("from 1 second to 100 years"));
  CHECK_THAT(get_error("@every 1.0005s"), contains("whole number of milliseconds"));
  CHECK_THAT(get_error("@every"), contains("one duration"));
  CHECK_THAT(get_error("@every 1h 30m"), contains("one duration"));
  CHECK_THAT(get_error("@every 1h", "Mars/Olympus"), contains("unknown time zone"));
}

TEST_CASE("the syntax of another scheduler is rejected with its equivalent", "[cron]") {
  const std::pair<const char*, const char*> cases[] = {
      {"0 12 * * ? *", "use '0 12 * * *'"},
      {"0 10 ? * MON-FRI *", "use '0 10 * * MON-FRI'"},
      {"0/15 * * * ? *", "use '0/15 * * * *'"},
      {"0 10 ? * 2-6 *", "use '0 10 * * MON-FRI'"},
      {"0 10 ? * 6L,3#2,2/2 *", "use '0 10 * * FRIL,TUE#2,MON-SAT/2'"},
      {"0 10 ? * L *", "use '0 10 * * SAT'"},
      {"0 10 1 * ? 2030", "the year '2030' is not supported"},
      {"0 10 3W * ? *", "no equivalent"},
      {"cron(0 12 * * ? *)", "use '0 12 * * *'"},
      {"cron(", "cron(...) is AWS syntax"},
      {"rate(5 minutes)", "use '@every 5m'"},
      {"rate(1 month)", "use @every and a duration"},
      {"0 0 12 ? * 1 *", "use '0 0 12 * * SUN'"},
      {"0 0 12 ? * 2-6", "'MON-FRI' if 1 is Sunday (Quartz), or 'TUE-SAT'"},
      {"0 0 12 ? * 6#3", "'FRI#3' if 1 is Sunday (Quartz), or 'SAT#3'"},
      {"? 12 * * *", "field 1 of"},
      {"0 0 12 * 1,? *", "field 5 of"},
      {"CRON_TZ=Asia/Tokyo 0 6 * * *", "TZ option"},
      {"TZ=UTC @daily", "TZ option"},
      {"\"0 6 * * *\"", "remove the quotes"},
      {"'@daily'", "remove the quotes"}};
  for (const auto& [expression, expected] : cases)
    CHECK_THAT(get_error(expression), contains(expected));
  for (const auto* expression :
       {"0 0 12 * * ?", "0 0 12 ? * MON-FRI", "0 0 12 * * 1-5", "0 12 ? * 1", "0 0 12 ? * 0-4",
        "0 0 12 ? * 1-7", "0 0 12 ? * */2"})
    CHECK(get_error(expression) == "accepted");
}

TEST_CASE("a stored cron entry keeps firing where a client's is rejected", "[cron]") {
  const auto get_next_run = [](std::string_view expression, std::string_view zone = "") {
    CHECK(get_error(expression, zone) != "accepted");
    return parse_schedule(expression, zone, cron_source::stored).find_next_run(parse_time(friday));
  };
  CHECK(get_next_run("0 12 * * ? *") == parse_time("2027-01-01 12:12:00"));
  CHECK(get_next_run("0 0 12 ? * 2") == parse_time("2027-01-05 12:00:00"));
  CHECK(get_next_run("? ? * * *") == parse_time("2027-01-01 12:01:00"));
  // Every match of this expression is in the skipped hour.
  CHECK(get_next_run("* 2 25-31 3 */7", "Europe/Paris") == parse_time("2027-03-28 01:00:00"));
}

TEST_CASE("an invalid cron expression or zone is named in the error", "[cron]") {
  const auto check_error = [](std::string_view expression, const char* expected_error,
                              std::string_view zone = "") {
    CHECK_THAT(format_next_runs(expression, friday, 1, zone), contains(expected_error));
  };
  check_error("60 * * * *", "'60' is not a valid minute");
  check_error("* * * *", "has 4 fields");
  check_error("*/0 * * * *", "'0' is not a valid step");
  check_error("1,,2 * * * *", "'' is not a valid minute");
  check_error("0 0 * * FUNDAY", "'FUNDAY' is not a valid weekday");
  check_error("0 0 30 2 *", "does not exist");
  check_error("@reboot", "'@reboot'");
  check_error(std::string(2000, '1'), "longer than 1024");
  check_error("@daily", "unknown time zone 'Mars/Olympus'", "Mars/Olympus");
  check_error("@daily", "unknown time zone", "Europe/../UTC");
}

} // namespace
} // namespace troupe::cron_schedule_test
