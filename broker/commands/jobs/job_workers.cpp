// The worker commands.

#include "broker/commands/families.hpp"
#include "broker/commands/jobs/job_options.hpp"
#include "broker/commands/jobs/job_take.hpp"
#include "broker/commands/typed_handler.hpp"

namespace troupe {

namespace job_workers_family {
namespace {

std::expected<delivery, error> parse_delivery(std::string_view id, std::string_view token) {
  return delivery{
      id, static_cast<delivery_token>(TRY(parse_in_range("the token", token, 0, INT64_MAX)))};
}

/// Returns the value of option `name`, which must be the only one in `rest`, if it is given.
/// `alternative` is the option that excludes it, if any.
std::expected<std::optional<std::string_view>, error>
parse_single_option(const command_context& context, arguments rest, std::string_view name,
                    std::string_view alternative = {}) {
  option_reader options{rest};
  std::optional<std::string_view> value;
  if (options.take_option(name, 1))
    value = TRY(parse_bytes(name, options.take_argument()));
  if (options.is_done())
    return value;
  if (alternative.empty())
    return make_option_error(context.spec.name, options, {{name, 1}});
  if (value && equals_ignore_case(options.rest()[0], alternative))
    return make_error("{} and {} cannot be combined", name, alternative);
  return make_option_error(context.spec.name, options, {{name, 1}, {alternative, 0}});
}

std::expected<std::optional<store_time>, error>
parse_delay(const command_context& context, arguments rest, std::string_view alternative = {}) {
  const auto delay = TRY(parse_single_option(context, rest, "DELAY", alternative));
  if (!delay)
    return std::optional<store_time>{};
  return std::optional{get_time_after(context, TRY(parse_duration("DELAY", *delay)))};
}

/// Notifying a worker of a cancellation ends the job, so the error is written as a reply instead of
/// failing the command.
bool reply_if_cancelled(command_context& context, job_state state) {
  if (state == job_state::cancelled)
    context.keyspace.executor().reply_error(context.reply,
                                            {errc::cancelled, "the job has been cancelled"});
  return state == job_state::cancelled;
}

std::expected<void, error> reply_ok(command_context& context,
                                    std::expected<job_state, error> result) {
  if (!reply_if_cancelled(context, TRY(std::move(result))))
    context.reply.write_ok();
  return {};
}

/// Returns the reason if a result of `result_bytes` cannot be stored.
std::optional<std::string_view> find_result_drop_reason(command_context& context,
                                                        std::size_t result_bytes) {
  if (!context.keyspace.limits().has_memory_for_result())
    return "memory was too far over 'maxmemory'";
  if (!context.keyspace.limits().check_write(result_bytes, write_kind::stores_result))
    return "the disk was full";
  return std::nullopt;
}

std::expected<void, error> acknowledge_job(command_context& context, queue_actors& actors,
                                           queue_key& queue, std::string_view id,
                                           std::string_view token, arguments rest) {
  const delivery claim = TRY(parse_delivery(id, token));
  job_outcome outcome;
  if (!rest.empty() && equals_ignore_case(rest[0], "NORESULT"))
    outcome.loss_reason = TRY(parse_single_option(context, rest, "NORESULT", "RESULT"));
  else
    outcome.result = TRY(parse_single_option(context, rest, "RESULT", "NORESULT"));
  std::string reason;
  if (const auto drop_reason =
          outcome.result ? find_result_drop_reason(context, outcome.result->size()) : std::nullopt)
      [[unlikely]] {
    reason = fmt::format("the result of {} bytes was dropped, because {}", outcome.result->size(),
                         *drop_reason);
    outcome = {.loss_reason = reason};
  }
  return reply_ok(
      context, make_job_rules(context, actors).delivery().acknowledge_job(queue, claim, outcome));
}

std::expected<void, error> touch_job(command_context& context, queue_actors& actors,
                                     queue_key& queue, std::string_view id, std::string_view token,
                                     arguments rest) {
  const delivery claim = TRY(parse_delivery(id, token));
  bool starts = false;
  std::optional<std::string_view> progress;
  for (option_reader options{rest}; !options.is_done();) {
    if (!starts && options.take_option("START"))
      starts = true;
    else if (!progress && options.take_option("PROGRESS", 1))
      progress = TRY(parse_bytes("PROGRESS", options.take_argument(), max_progress_bytes));
    else
      return make_option_error(context.spec.name, options, {{"START", 0}, {"PROGRESS", 1}});
  }
  const job_state state =
      TRY(make_job_rules(context, actors).delivery().touch_job(queue, claim, progress, starts));
  if (state == job_state::active || state == job_state::cancelled)
    return reply_ok(context, state);
  context.keyspace.executor().reply_error(context.reply,
                                          {errc::stale, "the attempt ran past its TIMEOUT"});
  return {};
}

std::expected<void, error> release_job(command_context& context, queue_actors& actors,
                                       queue_key& queue, std::string_view id,
                                       std::string_view token, arguments rest) {
  const delivery claim = TRY(parse_delivery(id, token));
  const store_time ready_at = TRY(parse_delay(context, rest)).value_or(context.now());
  return reply_ok(context,
                  make_job_rules(context, actors).delivery().release_job(queue, claim, ready_at));
}

std::expected<void, error> fail_job(command_context& context, queue_actors& actors,
                                    queue_key& queue, std::string_view id, std::string_view token,
                                    std::string_view message, arguments rest) {
  const delivery claim = TRY(parse_delivery(id, token));
  option_reader options{rest};
  const bool fatal = options.take_option("FATAL");
  const auto retry_at = TRY(parse_delay(context, options.rest(), "FATAL"));
  if (fatal && retry_at)
    return error{"FATAL and DELAY cannot be combined"};
  const job_state state = TRY(make_job_rules(context, actors)
                                  .delivery()
                                  .fail_job(queue, claim, message, fatal ? never : retry_at));
  if (!reply_if_cancelled(context, state))
    context.reply.write_label(get_state_name(state));
  return {};
}

constexpr auto report_flags = writes_queue | flag::fast;

constexpr command_spec commands[] = {
    {"JOB.TAKE", "[COUNT n] [PREFETCH n] [BLOCK ms] QUEUES queue [queue ...]",
     writes_queue | flag::blocking | flag::empty_at_timeout | flag::takes_jobs,
     key_positions{.keyword = "QUEUES"},
     "Leases the next jobs of the first queues that have any, or waits for one.", run<take_jobs>},
    {"JOB.ACK", "queue id token [RESULT bytes|NORESULT reason]",
     report_flags | flag::truncates_data | flag::idempotent, key_and_member, "Marks a job as done.",
     run<acknowledge_job>, key_use::updates},
    {"JOB.FAIL", "queue id token message [FATAL|DELAY ms]",
     report_flags | flag::truncates_data | flag::idempotent, key_and_member,
     "Records a failed attempt. The job is retried until it has none left.", run<fail_job>,
     key_use::updates},
    {"JOB.RELEASE", "queue id token [DELAY ms]", report_flags | flag::idempotent, key_and_member,
     "Gives a job back without using up an attempt.", run<release_job>, key_use::updates},
    {"JOB.TOUCH", "queue id token [START] [PROGRESS bytes]", report_flags | flag::idempotent,
     key_and_member, "Renews the lease on an active job.", run<touch_job>, key_use::updates},
};

} // namespace
} // namespace job_workers_family

command_list get_job_worker_commands() {
  return job_workers_family::commands;
}

} // namespace troupe
