#include "clients/cli/connect.hpp"
#include "clients/cli/invocation.hpp"
#include "clients/cli/output.hpp"
#include "clients/cli/subprocess.hpp"
#include "clients/cli/text.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

namespace troupe::cli {
namespace {

/// The part of a job's error that is reserved for the exit status. The end of standard error
/// follows.
constexpr std::size_t status_text_bytes = 128;

struct command_result {
  int status = 0;
  bool was_stopped = false;
  std::string output;
  bool has_overflowed = false;
  std::string stderr_tail;
};

command_result run_job_command(const invocation& args, const std::string& program,
                               const sdk::server_limits& limits, const sdk::job& job) {
  command_result result;
  const auto on_stdout = [&](std::string_view bytes) {
    if (args.work.discard_output)
      return;
    result.has_overflowed |= result.output.size() + bytes.size() > args.work.max_output_bytes;
    if (!result.has_overflowed)
      result.output += bytes;
  };
  const std::size_t max_stderr_bytes =
      limits.max_error_bytes - std::min(limits.max_error_bytes, status_text_bytes);
  const auto on_stderr = [&, &tail = result.stderr_tail](std::string_view bytes) {
    forward_stderr(bytes);
    tail += bytes;
    tail.erase(0, tail.size() - std::min(tail.size(), max_stderr_bytes));
  };
  const subprocess process{.program = program,
                           .arguments = args.work.command,
                           .variables = {"TROUPE_QUEUE=" + job.queue, "TROUPE_JOB_ID=" + job.id,
                                         fmt::format("TROUPE_ATTEMPT={}", job.attempt),
                                         fmt::format("TROUPE_TOKEN={}", job.token)},
                           .input = job.payload,
                           .on_stdout = on_stdout,
                           .on_stderr = on_stderr,
                           .stop_token = job.stop_token(),
                           .kill_after = args.work.kill_after};
  const subprocess::exit_info exit = process.run();
  result.status = exit.status;
  result.was_stopped = exit.was_stopped;
  result.stderr_tail.erase(result.stderr_tail.find_last_not_of("\r\n ") + 1);
  return result;
}

/// `status` is as returned by `waitpid`.
std::string format_exit_status(int status) {
  if (WIFSIGNALED(status))
    return fmt::format("killed by signal {} ({})", WTERMSIG(status), ::strsignal(WTERMSIG(status)));
  return fmt::format("exit status {}", WEXITSTATUS(status));
}

void log_attempt(const invocation& args, const sdk::attempt_report& report) {
  static constexpr std::array outcome_names{"done", "failed", "stopped", "unconfirmed"};
  const std::string_view outcome = outcome_names.at(std::to_underlying(report.outcome));
  std::string_view reason = report.cause;
  // The command's standard error follows the exit status, and has already been forwarded.
  if (report.outcome == sdk::attempt_outcome::failed)
    reason = reason.substr(0, reason.find(": "));
  try {
    if (args.json)
      print_json(make_map({{"queue", make_text(report.queue)},
                           {"id", make_text(report.id)},
                           {"attempt", make_integer(report.attempt)},
                           {"outcome", make_text(outcome)},
                           {"cause", reason.empty() ? sdk::value{} : make_text(reason)},
                           {"ms", make_integer(report.run_time.count())}}));
    else
      print_line(escape_text(fmt::format("{} {} attempt {}: {} in {}{}{}", report.queue, report.id,
                                         report.attempt, outcome, format_duration(report.run_time),
                                         reason.empty() ? "" : ": ", reason)));
  } catch (const std::system_error& error) {
    print_notice(error.what()); // A logging error must not fail the job.
  }
}

std::optional<std::string> run_attempt(const invocation& args, const std::string& program,
                                       const sdk::server_limits& limits, const sdk::job& job) {
  command_result result = run_job_command(args, program, limits, job);
  if (result.was_stopped)
    job.throw_if_stop_requested();
  if (result.status == 0 && result.has_overflowed)
    throw sdk::result_error{fmt::format(
        "the command printed more than the {} bytes of --max-output", args.work.max_output_bytes)};
  if (result.status == 0)
    return result.output.empty() ? std::nullopt : std::optional{std::move(result.output)};

  std::string reason = format_exit_status(result.status);
  if (!result.stderr_tail.empty())
    reason += ": " + result.stderr_tail;
  if (WIFEXITED(result.status) &&
      std::ranges::contains(args.work.fatal_statuses, WEXITSTATUS(result.status)))
    throw sdk::fatal_failure{reason};
  throw sdk::attempt_failure{reason};
}

} // namespace

exit_code run_work(const invocation& args) {
  const std::string program = find_program(args.work.command[0]);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL); // If it were inherited as ignored, exit statuses would be lost.
  const sdk::client client = connect_with_logging(args.server);
  const sdk::server_limits limits = client.get_limits();
  if (args.work.max_output_bytes > limits.max_result_bytes)
    throw std::invalid_argument{
        fmt::format("--max-output {} exceeds the server's maximum of {} bytes",
                    args.work.max_output_bytes, limits.max_result_bytes)};
  sdk::worker_options options = args.work.options;
  // A command always ends at SIGKILL, so until then it keeps its slot and the worker waits for it.
  options.stuck_after += args.work.kill_after;
  options.on_trouble = print_notice;
  options.on_attempt_end = [&](const sdk::attempt_report& report) { log_attempt(args, report); };
  const auto handler = [args, program, limits](sdk::job& job) {
    return run_attempt(args, program, limits, job);
  };
  sdk::worker{client, args.operands, handler, options}.run();
  return exit_code::success;
}

} // namespace troupe::cli
