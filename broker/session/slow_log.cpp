#include "broker/session/slow_log.hpp"

#include "actors/keyspace/keyspace_directory.hpp"
#include "broker/access/redaction.hpp"
#include "broker/session/client.hpp"

namespace troupe {

using std::chrono::microseconds;

namespace {

std::vector<std::string> truncate_arguments(const command_context& context) {
  const std::vector<std::string_view> args = redact_args(context.keyspace.commands(), context.args);
  const std::size_t kept =
      args.size() > slow_log::max_arguments ? slow_log::max_arguments - 1 : args.size();
  std::vector<std::string> shown;
  for (std::size_t at = 0; at < kept; ++at) {
    const std::string_view arg = args[at];
    shown.emplace_back(arg.substr(0, slow_log::max_argument_bytes));
    if (arg.size() > slow_log::max_argument_bytes)
      shown.back() += fmt::format("... ({} more bytes)", arg.size() - slow_log::max_argument_bytes);
  }
  if (kept < args.size())
    shown.push_back(fmt::format("... ({} more arguments)", args.size() - kept));
  return shown;
}

} // namespace

void slow_log::configure(keyspace_directory& keyspace, const options& settings) {
  threshold_ = settings.slow_threshold_us < 0 ? microseconds::max()
                                              : microseconds{settings.slow_threshold_us};
  capacity_ = settings.slow_log_length;
  entries_.resize(std::min(entries_.size(), capacity_));
  latency_monitor& monitor = keyspace.latency();
  monitor.threshold = std::chrono::milliseconds{settings.latency_threshold_ms};
  keyspace.timer().watch(
      monitor.is_enabled() ? std::min<microseconds>(threshold_, monitor.threshold) : threshold_,
      [this](const command_context& context, microseconds duration) {
        record_command(context, duration);
      });
}

void slow_log::record_command(const command_context& context, microseconds duration) {
  context.keyspace.latency().record_event(context.spec.is(flag::fast) ? "fast-command" : "command",
                                          duration);
  if (duration < threshold_ ||
      context.spec.is(flag::runs_transaction)) // Its commands are logged one by one.
    return;
  const client* sender = context.caller.get_client();
  entries_.push_front({next_id_++, context.get_precise_time(), duration,
                       truncate_arguments(context), sender != nullptr ? sender->socket.address : "",
                       sender != nullptr ? sender->name : ""});
  if (entries_.size() > capacity_)
    entries_.pop_back();
}

} // namespace troupe
