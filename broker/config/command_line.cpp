#include "broker/config/command_line.hpp"

#include "broker/config/config_file.hpp"
#include "broker/config/option_values.hpp"
#include "broker/config/redis_directives.hpp"
#include "broker/config/version.hpp"
#include "store/command/inline_arguments.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <absl/strings/ascii.h>
#include <ranges>

namespace troupe {

namespace {

/// Parses `--name`, `--name=value`, or `--name value ...` from one argument, with configuration
/// file quoting.
std::expected<directive, error> parse_flag(std::string_view arg) {
  const std::size_t end = std::min(arg.size(), arg.find_first_of("= \t"));
  directive flag{absl::AsciiStrToLower(std::string{arg.substr(2, end - 2)})};
  std::string rest{arg.substr(end)};
  std::vector<std::string_view> values;
  if (rest.starts_with('='))
    values.push_back(arg.substr(end + 1));
  else if (!split_inline_arguments(rest, values))
    return flag.make_directive_error("a quote is not closed, or not followed by a space");
  flag.values.assign(values.begin(), values.end());
  return flag;
}

bool is_directive(std::string_view name) {
  return name == "user" || name == "include" || find_option(name) != nullptr ||
         find_redis_directive(name) != nullptr;
}

struct split_command_line {
  std::vector<directive> flags;
  /// The arguments that are not part of a directive.
  std::vector<std::string> rest;
  bool reads_standard_input = false;
};

/// As in Redis, a flag consumes the next argument unconditionally, then all arguments up to the
/// next flag: `--bind 127.0.0.1 -::1`. A `-` before the flags or at the end means standard input.
std::expected<split_command_line, error> split_arguments(std::span<const char* const> args) {
  split_command_line result;
  std::vector<directive>& flags = result.flags;
  for (const auto [index, text] : std::views::enumerate(args)) {
    const std::string_view arg = text;
    const bool expects_value = !flags.empty() && flags.back().values.empty() &&
                               flags.back().name != "save" && is_directive(flags.back().name);
    if (arg == "-" && (flags.empty() || index + 1 == std::ssize(args)))
      result.reads_standard_input = true;
    else if (arg.starts_with("--") && !expects_value)
      flags.push_back(TRY(parse_flag(arg)));
    else if (flags.empty())
      result.rest.emplace_back(arg);
    else if (flags.back().name == "user")
      flags.back().values.append_range(option_value::split_on_whitespace(arg));
    else
      flags.back().values.emplace_back(arg);
  }
  for (const directive& flag : flags)
    if (!is_directive(flag.name))
      result.rest.push_back("--" + flag.name);
  std::erase_if(flags, [](const directive& flag) { return !is_directive(flag.name); });
  return result;
}

std::expected<configuration, error> load_configuration(const std::string& file,
                                                       const split_command_line& args) {
  std::vector<directive> directives;
  if (args.reads_standard_input)
    directives = TRY(read_standard_input_directives());
  directives.append_range(args.flags);
  return configuration::load(file, directives);
}

int report_usage_error(const error& reason) {
  fmt::print(stderr, "troupe-server: {}\n", reason.message());
  return 1;
}

void register_options(CLI::App& app) {
  for (const option& spec : get_all_options()) {
    const std::string old_name = spec.alias.empty() ? "" : fmt::format(",--{}", spec.alias);
    app.add_option(fmt::format("--{}{}", spec.name, old_name))
        ->description(std::string{spec.summary})
        ->default_str(spec.value.get({}));
  }
}

} // namespace

std::variant<parsed_command_line, int> parse_command_line(int count, const char* const* argv) {
  CLI::App app{"Troupe: a job queue, event bus and cache that speaks Redis's protocol.",
               "troupe-server"};
  app.set_version_flag("-v,--version", fmt::format("troupe-server {}", get_troupe_version()));
  app.footer("Also: troupe-server import DUMP --dir DIR, and troupe-server export DUMP --dir DIR; "
             "each has its own --help.");
  std::string file;
  app.add_option("file", file,
                 "A configuration file in redis.conf format. It must precede the options. - reads "
                 "one from standard input.");
  register_options(app);
  const CLI::App* repair =
      app.add_subcommand(
             "repair",
             "Repairs corrupt data in --dir, keeping a copy of everything that is removed.")
          ->fallthrough();
  const CLI::App* check =
      app.add_subcommand(
             "check",
             "Validates the configuration and prints its settings without starting the server.")
          ->fallthrough();

  auto args = split_arguments({argv + 1, argv + count});
  if (!args)
    return report_usage_error(args.error());
  std::vector<std::string> rest{std::from_range, std::views::reverse(args.value().rest)};
  try {
    app.parse(rest);
  } catch (const CLI::ParseError& exception) {
    return app.exit(exception) == 0 ? 0 : 1;
  }

  auto loaded = load_configuration(file, args.value());
  if (!loaded)
    return report_usage_error(loaded.error());
  return parsed_command_line{std::move(loaded).value(),
                             repair->parsed()  ? parsed_command_line::run_mode::repair
                             : check->parsed() ? parsed_command_line::run_mode::check
                                               : parsed_command_line::run_mode::serve};
}

} // namespace troupe
