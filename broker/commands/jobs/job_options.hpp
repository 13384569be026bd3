#pragma once

#include "broker/commands/keyspace_dependencies.hpp"
#include "broker/commands/parsing.hpp"
#include "store/jobs/job_rules.hpp"

// Option parsing and helpers shared by the job commands.

namespace troupe {

constexpr auto reads_queue = flag::read | flag::fast;
constexpr auto writes_queue = flag::write | flag::accepts_queue_keys;

inline job_rules make_job_rules(const command_context& context, job_observer& observer) {
  return {context.db().context(), observer};
}

/// The commands that take options, as bits.
struct option_scope {
  enum : std::uint8_t { add = 1, cron = 2, update = 4, queue = 8 };
};

/// The options of JOB.ADD, CRON.SET, JOB.UPDATE or QUEUE.CONFIG.
struct job_options : job_request {
  std::optional<std::string_view> new_payload;
  std::optional<std::string_view> zone;
  std::optional<std::string_view> events_key;
};

/// Rejects an option that is unknown in `scope`, repeated, out of range, or in conflict with
/// another.
std::expected<void, error> parse_job_options(arguments rest, std::uint8_t scope,
                                             job_options& parsed);

/// Visits the keys in the options from argument `First` on: the parents' queues and the event
/// stream. An invalid request is not executed, so it has no such keys.
template <std::size_t First, std::uint8_t Scope>
void keys_in_job_options(arguments args, key_visitor visit) {
  const arguments rest = args.subspan(std::min(First, args.size()));
  const auto names_key = [](std::string_view name) {
    return equals_ignore_case(name, "AFTER") || equals_ignore_case(name, "EVENTS");
  };
  if (std::ranges::none_of(rest, names_key))
    return;
  job_options parsed;
  if (!parse_job_options(rest, Scope, parsed))
    return;
  for (const job_request::parent& parent : parsed.after)
    visit(parent.queue);
  if (parsed.events_key && !parsed.events_key->empty())
    visit(*parsed.events_key);
}

/// Writes a map of the settings of `scope` that are set in `values`, or of all if `complete`. The
/// caller writes `extra_count` further entries.
void reply_settings(reply_sink& reply, const setting_values& values, std::uint8_t scope,
                    bool complete, std::size_t extra_count);

struct option_syntax {
  std::string_view name;
  std::size_t value_count = 0;
};

/// The error for the next argument of `options`, which `command` did not accept: it is not in
/// `known_options`, lacks a value, or else is repeated.
error make_option_error(std::string_view command, const option_reader& options,
                        const std::vector<option_syntax>& known_options);

std::expected<std::int64_t, error> parse_in_range(std::string_view parameter, std::string_view text,
                                                  std::int64_t min, std::int64_t max);
std::expected<std::chrono::milliseconds, error> parse_duration(std::string_view parameter,
                                                               std::string_view text);
std::expected<std::string_view, error> parse_name(std::string_view parameter,
                                                  std::string_view text);
std::expected<std::string_view, error>
parse_bytes(std::string_view parameter, std::string_view bytes, std::size_t max = max_job_bytes);
std::expected<job_state, error> parse_state(std::string_view text);
/// The deadline of a blocking command; none for 0.
std::expected<std::optional<instant>, error>
parse_wait(const command_context& context, std::string_view parameter, std::string_view text);

/// The first whole millisecond that is at least `delay` in the future, so that nothing runs early.
store_time get_time_after(const command_context& context, std::chrono::milliseconds delay);

} // namespace troupe
