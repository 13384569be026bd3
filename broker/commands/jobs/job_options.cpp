#include "broker/commands/jobs/job_options.hpp"

#include <absl/strings/match.h>
#include <bit>

namespace troupe {

namespace {

using std::chrono::milliseconds;

constexpr std::int64_t year_ms = std::int64_t{365} * 24 * 3'600'000;
constexpr std::int64_t max_time_ms = 400 * year_ms;
constexpr std::size_t max_quoted_bytes = 64;

constexpr std::uint8_t new_job_scopes = option_scope::add | option_scope::cron;
constexpr std::uint8_t all_scopes = new_job_scopes | option_scope::update | option_scope::queue;

/// An option whose value is a number. With `has_period`, a duration follows for the next setting.
struct numeric_option {
  std::string_view name;
  std::string_view label;
  setting which;
  std::uint8_t scopes;
  std::int64_t min;
  std::int64_t max;
  bool has_period = false;

  setting second() const { return static_cast<setting>(static_cast<int>(which) + 1); }
};

constexpr numeric_option numeric_options[] = {
    {"PRIORITY", "priority", setting::priority, all_scopes, min_job_priority, max_job_priority},
    {"DELAY", "delay", setting::delay, all_scopes, 0, max_job_duration_ms},
    {"TTL", "ttl", setting::ttl, all_scopes, 0, max_job_duration_ms},
    {"ATTEMPTS", "attempts", setting::attempts, all_scopes, 1, max_job_count},
    {"MAX-LOST", "max-lost", setting::max_lost, all_scopes, 1, max_job_count},
    {"BACKOFF", "backoff", setting::backoff_base, all_scopes, 0, max_job_duration_ms, true},
    {"LEASE", "lease", setting::lease, all_scopes, 1, max_job_duration_ms},
    {"TIMEOUT", "timeout", setting::timeout, all_scopes, 0, max_job_duration_ms},
    {"KEEP", "keep", setting::keep, all_scopes, 0, max_job_duration_ms},
    {"CONCURRENCY", "concurrency", setting::concurrency, option_scope::queue, 0, max_job_count},
    {"RATE", "rate", setting::rate_count, option_scope::queue, 0, 1'000'000, true},
    {"GROUP-CONCURRENCY", "group-concurrency", setting::group_concurrency, option_scope::queue, 0,
     max_job_count},
    {"GROUP-RATE", "group-rate", setting::group_rate_count, option_scope::queue, 0, 1'000'000,
     true},
    {"MAXLEN", "maxlen", setting::max_length, option_scope::queue, 0, INT64_MAX},
    {"EVENTS-MAXLEN", "events-maxlen", setting::events_length, option_scope::queue, 1,
     max_job_count},
};

error make_repeated_option_error(std::string_view name) {
  return make_error("option {} is repeated", name);
}

error make_conflict_error(std::string_view one, std::string_view other) {
  return make_error("{} and {} cannot be combined", one, other);
}

class option_parser {
public:
  option_parser(arguments rest, std::uint8_t scope, job_options& parsed)
      : in_(rest), scope_(scope), parsed_(parsed), options_(parsed.options) {}

  std::expected<void, error> parse() {
    while (!in_.is_done())
      TRY(parse_option());
    return check_combinations();
  }

private:
  std::string_view get_command_name() const {
    // In the order of the bits of `option_scope`.
    constexpr auto names =
        std::to_array<std::string_view>({"JOB.ADD", "CRON.SET", "JOB.UPDATE", "QUEUE.CONFIG"});
    return names[std::countr_zero(scope_)];
  }

  bool take(std::uint8_t scopes, std::string_view name, std::size_t values) {
    if ((scope_ & scopes) == 0)
      return false;
    if (in_.take_option(name, values)) {
      option_name_ = name;
      return true;
    }
    if (in_.rest().size() <= values && equals_ignore_case(in_.rest()[0], name)) [[unlikely]]
      incomplete_option_ = {name, values};
    return false;
  }

  std::expected<void, error> read_name(std::string_view& name) {
    if (!name.empty())
      return make_repeated_option_error(option_name_);
    name = TRY(parse_name(option_name_, in_.take_argument()));
    return {};
  }

  std::expected<void, error> read_text(std::optional<std::string_view>& text) {
    if (text)
      return make_repeated_option_error(option_name_);
    text = TRY(parse_bytes(option_name_, in_.take_argument()));
    return {};
  }

  std::expected<void, error> read_numbers(const numeric_option& option) {
    if (options_.has(option.which))
      return make_repeated_option_error(option_name_);
    const std::int64_t value =
        TRY(parse_in_range(option_name_, in_.take_argument(), option.min, option.max));
    options_.set(option.which, value);
    if (!option.has_period)
      return {};
    const std::int64_t period = TRY(parse_duration(option_name_, in_.take_argument())).count();
    if (option.which == setting::backoff_base && period < value)
      return make_error("BACKOFF max {} is less than base {}", period, value);
    if (option.which != setting::backoff_base && (value == 0) != (period == 0))
      return make_error("{} needs both a count and a period, or 0 0 for no limit", option_name_);
    options_.set(option.second(), period);
    return {};
  }

  std::expected<void, error> read_unique() {
    TRY(read_name(parsed_.unique));
    if (in_.take_option("DEBOUNCE", 1))
      debounce_ = TRY(parse_duration("DEBOUNCE", in_.take_argument()));
    if (debounce_ || in_.take_option("REPLACE"))
      options_.set(setting::replace, 1);
    return {};
  }

  std::expected<void, error> parse_option() {
    if (take(new_job_scopes, "GROUP", 1))
      return read_name(parsed_.group);
    if (take(option_scope::add, "ONCE", 2)) {
      TRY(read_name(parsed_.producer));
      parsed_.sequence = TRY(parse_in_range(option_name_, in_.take_argument(), 0, INT64_MAX));
      return {};
    }
    for (const numeric_option& option : numeric_options)
      if (take(option.scopes, option.name, option.has_period ? 2 : 1))
        return read_numbers(option);
    if (take(option_scope::add, "ID", 1))
      return read_name(parsed_.id);
    if (take(new_job_scopes, "UNIQUE", 1))
      return read_unique();
    if (take(option_scope::update, "PAYLOAD", 1))
      return read_text(parsed_.new_payload);
    if (take(option_scope::cron, "TZ", 1))
      return read_text(parsed_.zone);
    if (take(option_scope::queue, "EVENTS", 1))
      return read_text(parsed_.events_key);
    if (take(option_scope::add | option_scope::update, "AT", 1)) {
      if (parsed_.at)
        return make_repeated_option_error(option_name_);
      parsed_.at = unix_ms{
          milliseconds{TRY(parse_in_range(option_name_, in_.take_argument(), 0, max_time_ms))}};
    } else if (take(option_scope::add, "AFTER", 2)) {
      parsed_.after.push_back({in_.take_argument(), in_.take_argument()});
    } else if (take(option_scope::add, "REGARDLESS", 0)) {
      options_.set(setting::ignore_parent_failure, 1);
    } else if (take(new_job_scopes, "REPLACE", 0) || take(new_job_scopes, "DEBOUNCE", 1)) {
      return make_error("{} must come right after UNIQUE and its key, and alone", option_name_);
    } else {
      return make_option_error(get_command_name(), in_,
                               incomplete_option_ ? std::vector{*incomplete_option_}
                                                  : std::vector<option_syntax>{});
    }
    return {};
  }

  std::expected<void, error> check_combinations() {
    if (parsed_.at && options_.has(setting::delay))
      return make_conflict_error("DELAY", "AT");
    if (debounce_ && (parsed_.at || options_.has(setting::delay)))
      return make_conflict_error("DEBOUNCE", parsed_.at ? "AT" : "DELAY");
    if (options_.has(setting::replace) && !(parsed_.after.empty() && parsed_.id.empty()))
      return make_conflict_error(debounce_ ? "DEBOUNCE" : "REPLACE",
                                 parsed_.id.empty() ? "AFTER" : "ID");
    if (options_.has(setting::ignore_parent_failure) && parsed_.after.empty())
      return error{"REGARDLESS requires AFTER"};
    if (job_id::parse_number(parsed_.id))
      return make_error("ID cannot be '{}': '@' followed by a number is reserved for generated ids",
                        parsed_.id);
    if (debounce_)
      options_.set(setting::delay, debounce_->count());
    return {};
  }

  option_reader in_;
  const std::uint8_t scope_;
  job_options& parsed_;
  setting_values& options_;
  std::string_view option_name_; // The option being parsed.
  std::optional<milliseconds> debounce_;
  /// The last option, if it has too few values.
  std::optional<option_syntax> incomplete_option_;
};

} // namespace

std::expected<void, error> parse_job_options(arguments rest, std::uint8_t scope,
                                             job_options& parsed) {
  return option_parser{rest, scope, parsed}.parse();
}

void reply_settings(reply_sink& reply, const setting_values& values, std::uint8_t scope,
                    bool complete, std::size_t extra_count) {
  const auto is_included = [&](const numeric_option& option) {
    return (option.scopes & scope) != 0 && (complete || values.has(option.which));
  };
  reply.begin_map(std::ranges::count_if(numeric_options, is_included) + extra_count);
  for (const numeric_option& option : numeric_options) {
    if (!is_included(option))
      continue;
    reply.write_label(option.label);
    if (option.has_period)
      reply.begin_array(2);
    reply.write_integer(values[option.which]);
    if (option.has_period)
      reply.write_integer(values[option.second()]);
  }
}

error make_option_error(std::string_view command, const option_reader& options,
                        const std::vector<option_syntax>& known_options) {
  const arguments rest = options.rest();
  for (const auto& [name, value_count] : known_options) {
    if (!equals_ignore_case(rest[0], name))
      continue;
    if (rest.size() > value_count)
      return make_repeated_option_error(name);
    return make_error("option {} requires {} value{}", name, value_count,
                      value_count == 1 ? "" : "s");
  }
  return make_error("unknown option '{}' for {}", rest[0].substr(0, max_quoted_bytes), command);
}

std::expected<std::int64_t, error> parse_in_range(std::string_view parameter, std::string_view text,
                                                  std::int64_t min, std::int64_t max) {
  if (const auto value = to_integer(text); value && *value >= min && *value <= max)
    return *value;
  return make_error("{} must be an integer from {} to {}, not '{}'", parameter, min, max,
                    text.substr(0, max_quoted_bytes));
}

std::expected<milliseconds, error> parse_duration(std::string_view parameter,
                                                  std::string_view text) {
  return milliseconds{TRY(parse_in_range(parameter, text, 0, max_job_duration_ms))};
}

std::expected<std::string_view, error> parse_name(std::string_view parameter,
                                                  std::string_view text) {
  if (text.empty())
    return make_error("{} must not be empty", parameter);
  return parse_bytes(parameter, text, max_job_name_bytes);
}

std::expected<std::string_view, error> parse_bytes(std::string_view parameter,
                                                   std::string_view bytes, std::size_t max) {
  if (bytes.size() > max)
    return make_error("{} must be at most {} bytes, but has {}", parameter, max, bytes.size());
  return bytes;
}

std::expected<job_state, error> parse_state(std::string_view text) {
  const auto* found = std::ranges::find_if(job_state_names, [&](std::string_view name) {
    return absl::EqualsIgnoreCase({name.data(), name.size()}, {text.data(), text.size()});
  });
  if (found == job_state_names.end())
    return make_error("'{}' is not a job state", text.substr(0, max_quoted_bytes));
  return static_cast<job_state>(found - job_state_names.begin());
}

std::expected<std::optional<instant>, error>
parse_wait(const command_context& context, std::string_view parameter, std::string_view text) {
  const milliseconds wait = TRY(parse_duration(parameter, text));
  return wait.count() > 0 ? std::optional{context.get_precise_time() + wait} : std::nullopt;
}

store_time get_time_after(const command_context& context, milliseconds delay) {
  return delay.count() > 0 ? std::chrono::ceil<milliseconds>(
                                 context.get_clock().to_store(context.get_precise_time())) +
                                 delay
                           : context.now();
}

} // namespace troupe
