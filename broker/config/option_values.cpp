#include "broker/config/option_values.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>

#include <arpa/inet.h>

namespace troupe::option_value {

std::expected<std::int64_t, error> parse_integer_value(std::string_view text) {
  if (const auto value = to_integer(text))
    return *value;
  return error{"argument couldn't be parsed into an integer"};
}

std::expected<std::int64_t, error> parse_bytes(std::string_view text) {
  constexpr std::pair<std::string_view, std::int64_t> units[] = {
      {"", 1},          {"B", 1},        {"K", 1000},          {"KB", 1 << 10},
      {"M", 1'000'000}, {"MB", 1 << 20}, {"G", 1'000'000'000}, {"GB", 1 << 30}};
  const std::size_t digits = std::min(text.size(), text.find_first_not_of("0123456789"));
  const auto amount = to_integer(text.substr(0, digits));
  for (const auto& [unit, size] : units)
    if (amount && equals_ignore_case(text.substr(digits), unit) && *amount <= unlimited / size)
      return *amount * size;
  return error{"argument must be a memory value"};
}

std::vector<std::string> split_on_whitespace(std::string_view text) {
  return absl::StrSplit(std::string{text}, absl::ByAnyChar(" \t"), absl::SkipEmpty());
}

std::expected<std::string, error> parse_choice(std::string_view choices, std::string_view input) {
  const std::vector<std::string> args = split_on_whitespace(choices);
  std::string choice = absl::AsciiStrToLower(std::string{input});
  if (std::ranges::count(args, choice) == 0)
    return make_error("argument must be one of the following: {}", fmt::join(args, ", "));
  return choice;
}

constexpr option::accessors addresses{
    [](options& settings, std::string_view text) -> std::expected<void, error> {
      auto args = split_on_whitespace(text);
      for (const std::string& arg : args) {
        const std::string numeric = bind_address{arg}.numeric;
        in6_addr parsed{};
        if (inet_pton(AF_INET, numeric.c_str(), &parsed) != 1 &&
            inet_pton(AF_INET6, numeric.c_str(), &parsed) != 1)
          return make_error("'{}' is not an IP address", arg);
      }
      settings.bind = std::move(args);
      return {};
    },
    [](const options& settings) { return absl::StrJoin(settings.bind, " "); }};

constexpr option::accessors file_mode{
    [](options& settings, std::string_view text) -> std::expected<void, error> {
      unsigned mode = 0;
      const auto [parse_end, error_code] = std::from_chars(text.begin(), text.end(), mode, 8);
      if (error_code != std::errc{} || parse_end != text.end() || mode > 0777)
        return error{"argument must be an octal number up to 777"};
      settings.unix_socket_mode = mode != 0 ? mode : 0700; // To Redis, 0 means its default.
      return {};
    },
    [](const options& settings) { return fmt::format("{:o}", settings.unix_socket_mode); }};

constexpr option::accessors client_memory{
    [](options& settings, std::string_view text) -> std::expected<void, error> {
      const bool is_percentage = text.ends_with('%');
      std::optional<std::int64_t> amount;
      if (!equals_ignore_case(text, "AUTO"))
        amount = TRY(is_percentage ? parse_integer_value(text.substr(0, text.size() - 1))
                                   : parse_bytes(text));
      if (is_percentage && (amount < 0 || amount > 100))
        return error{"percentage argument must be less or equal to 100"};
      settings.client_memory_percent = is_percentage ? amount.value_or(0) : 0;
      settings.client_memory_bytes = is_percentage ? 0 : amount;
      return {};
    },
    [](const options& settings) -> std::string {
      if (settings.client_memory_percent > 0)
        return fmt::format("{}%", settings.client_memory_percent);
      return settings.client_memory_bytes ? std::to_string(*settings.client_memory_bytes) : "auto";
    }};

constexpr option::accessors output_limits{
    [](options& settings, std::string_view text) -> std::expected<void, error> {
      const auto args = split_on_whitespace(text);
      if (args.empty() || args.size() % 4 != 0)
        return error{"Wrong number of arguments in buffer limit configuration."};
      auto limits = settings.output_limits;
      for (std::size_t index = 0; index < args.size(); index += 4) {
        const bool is_replica_class =
            equals_ignore_case(args[index], "REPLICA") || equals_ignore_case(args[index], "SLAVE");
        if (!equals_ignore_case(args[index], "NORMAL") &&
            !equals_ignore_case(args[index], "PUBSUB") && !is_replica_class)
          return error{"Invalid client class specified in buffer limit configuration."};
        auto hard = parse_bytes(args[index + 1]);
        auto soft = parse_bytes(args[index + 2]);
        const std::int64_t seconds = to_integer(args[index + 3]).value_or(-1);
        if (!hard || !soft || seconds < 0 || seconds > INT32_MAX)
          return error{
              "Error in hard, soft or soft_seconds setting in buffer limit configuration."};
        if (is_replica_class) {
          settings.no_op_values.try_emplace("client-output-buffer-limit replica");
          continue;
        }
        output_limit& class_limit =
            equals_ignore_case(args[index], "NORMAL") ? limits.normal : limits.pubsub;
        class_limit = {hard.value(), soft.value(), std::chrono::seconds{seconds}};
      }
      settings.output_limits = limits;
      return {};
    },
    [](const options& settings) {
      const auto text = [](const output_limit& limit) {
        return fmt::format("{} {} {}", limit.hard_bytes, limit.soft_bytes, limit.soft_time.count());
      };
      return fmt::format("normal {} pubsub {}", text(settings.output_limits.normal),
                         text(settings.output_limits.pubsub));
    }};

constexpr std::size_t max_percentiles = 100;

constexpr option::accessors percentile_list{
    [](options& settings, std::string_view text) -> std::expected<void, error> {
      std::vector<double> percentiles;
      for (const std::string& arg : split_on_whitespace(text)) {
        const auto percent = to_double(arg);
        if (!percent)
          return error{"Invalid latency-tracking-info-percentiles parameters"};
        if (*percent < 0 || *percent > 100)
          return error{
              "latency-tracking-info-percentiles parameters should sit between [0.0,100.0]"};
        percentiles.push_back(*percent);
      }
      if (percentiles.size() > max_percentiles)
        return make_error("{} percentiles exceed the maximum of {}", percentiles.size(),
                          max_percentiles);
      settings.latency_percentiles = std::move(percentiles);
      return {};
    },
    [](const options& settings) {
      return fmt::format("{}", fmt::join(settings.latency_percentiles, " "));
    }};

constexpr option::accessors save_rules{
    [](options& settings, std::string_view text) -> std::expected<void, error> {
      const auto args = split_on_whitespace(text);
      std::vector<save_rule> rules;
      for (std::size_t index = 0; index < args.size(); index += 2) {
        const std::int64_t seconds = to_integer(args[index]).value_or(0);
        const std::int64_t changes =
            index + 1 < args.size() ? to_integer(args[index + 1]).value_or(-1) : -1;
        if (seconds < 1 || seconds > INT32_MAX || changes < 0)
          return error{"Invalid save parameters"};
        rules.push_back({std::chrono::seconds{seconds}, static_cast<std::uint64_t>(changes)});
      }
      settings.save_rules = std::move(rules);
      return {};
    },
    [](const options& settings) {
      return absl::StrJoin(settings.save_rules, " ", [](std::string* out, const save_rule& rule) {
        *out += fmt::format("{} {}", rule.after.count(), rule.changes);
      });
    }};

namespace {

constexpr std::string_view sync_modes[] = {"always", "everysec", "no"};

} // namespace

constexpr option::accessors sync_mode{
    [](options& settings, std::string_view text) -> std::expected<void, error> {
      const auto* mode = std::ranges::find(sync_modes, absl::AsciiStrToLower(std::string{text}));
      if (mode == std::end(sync_modes))
        return error{"argument must be always, everysec or no"};
      settings.sync = static_cast<sync_policy>(mode - std::begin(sync_modes));
      return {};
    },
    [](const options& settings) {
      return std::string{sync_modes[static_cast<std::size_t>(settings.sync)]};
    }};

} // namespace troupe::option_value
