// Text parsers: globs, cron expressions and configuration files.

#include "broker/access/declared_users.hpp"
#include "broker/commands/families.hpp"
#include "broker/commands/server/config_rewrite.hpp"
#include "broker/config/config_file.hpp"
#include "broker/config/configuration.hpp"
#include "fuzz/harness/input_reader.hpp"
#include "fuzz/target.hpp"
#include "store/base/glob.hpp"
#include "store/jobs/cron_schedule.hpp"
#include "support/reference_glob.hpp"
#include "support/test_files.hpp"

#include <cmath>

namespace troupe::fuzz {

namespace {

/// A pattern, and then texts on lines of their own.
bool run_glob(std::string_view input) {
  constexpr double max_trials = 1e5;
  const std::vector<std::string_view> lines = split(input, "\n");
  auto compiled = glob::compile(lines[0]);
  if (!compiled)
    return false;
  const auto star_count = static_cast<double>(std::ranges::count(lines[0], '*'));
  for (const std::string_view line : std::span{lines}.subspan(1)) {
    const std::vector<char> text{std::from_range, line}; // So that ASan guards both its ends.
    const bool matched = compiled.value().matches({text.data(), text.size()});
    if (!line.empty() && std::pow(static_cast<double>(line.size() + 1), star_count) < max_trials)
      verify(matched == match_glob_by_backtracking(lines[0], line),
             "a glob agrees with the backtracking matcher", line);
  }
  return true;
}

input_list make_glob_seeds() {
  return {"user:*:name\nuser:7:name\nuser", "*a?[b-d]*[^x]\\*\nzaxcy*\naaa", "[\\]a-\nb\n]",
          "*" + std::string(100, '?') + "b*\n" + std::string(120, 'a') + "bc", "*aab*\naaaaabaa"};
}

/// A time, then an expression, and a zone on the next line.
bool run_cron(std::string_view bytes) {
  constexpr std::int64_t ms_in_1000_years = 31'556'952'000'000;
  input_reader input{bytes};
  unix_ms time{std::chrono::milliseconds{input.read_number<std::uint64_t>() % ms_in_1000_years}};
  const std::vector<std::string_view> lines = split(input.read_remaining(), "\n");
  auto schedule = cron_schedule::parse(lines[0], lines.size() > 1 ? lines[1] : "");
  for (int runs = 0; schedule && runs < 3; ++runs) {
    const std::optional<unix_ms> next = schedule.value().find_next_run(time);
    verify(next && *next > time, "a schedule that is accepted has a later run");
    verify(schedule.value().get_interval() ||
               schedule.value().find_next_run(time + (*next - time) / 2) == next,
           "no run lies between one and the next");
    time = *next;
  }
  return bool{schedule};
}

input_list make_cron_seeds() {
  input_list seeds;
  // Just before the clocks of Paris go forward, and back.
  for (const std::int64_t time_ms : {1'711'846'700'000, 1'729'990'700'000})
    for (const char* text : {"*/15 2 * * *\nEurope/Paris", "@weekly", "0 0 29 FEB ?\nPacific/Apia",
                             "1,5-9/2 * 22-3 1 JAN-MAR mon-7\nAustralia/Lord_Howe"})
      seeds.push_back(to_bytes(time_ms) + text);
  return seeds;
}

/// Verifies that each option's CONFIG GET value round-trips through its setter.
void verify_options_read_back(const options& settings, const options& defaults) {
  for (const option& declared : get_all_options()) {
    const std::string formatted = declared.value.get(settings);
    if (formatted == declared.value.get(defaults))
      continue;
    options reparsed = defaults;
    verify(declared.value.set(reparsed, formatted) && declared.value.get(reparsed) == formatted,
           "an option reads back", format_option_line(declared, settings));
  }
}

bool run_config(std::string_view input) {
  static const test_files files;
  static const options defaults;
  const std::string path = files.write("troupe.conf", input);
  // An input must not make the server read another file.
  auto lines = read_directives(path);
  if (!lines || std::ranges::count(lines.value(), "include", &directive::name) > 0 ||
      std::ranges::count(lines.value(), "aclfile", &directive::name) > 0)
    return false;
  auto loaded = configuration::load(path, {});
  if (!loaded)
    return false;
  const options& settings = loaded.value().settings;
  verify_options_read_back(settings, defaults);
  std::ignore = check_safety(settings, true);
  return bool{load_declared_users(settings, get_all_commands())};
}

input_list make_config_seeds() {
  input_list seeds{
      "# A comment\r\nsave 60 100\nsave \"\"\nmaxmemory 1gb\nrequirepass 'it\\'s'\ndir "
      "\"a\\x41\"\n",
      "user ada on >secret ~app:* %R~shared:* &news +@read -keys +config|get (~b* +set)\n",
      "bind 127.0.0.1 -::1\nreplicaof localhost 7000\nappendonly no\nhz 10\nlogfile x\n",
      "notify-keyspace-events KEA\nmaxmemory-clients 5%\nevict-only a* b*\nhttp-port auto\n"};
  const options defaults;
  for (const option& declared : get_all_options())
    seeds.push_back(format_option_line(declared, defaults));
  return seeds;
}

} // namespace

const target glob_target{"glob", run_glob, make_glob_seeds};
const target cron_target{"cron", run_cron, make_cron_seeds};
const target config_target{"config", run_config, make_config_seeds};

} // namespace troupe::fuzz
