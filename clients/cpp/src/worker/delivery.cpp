#include "delivery.hpp"

#include <boost/core/demangle.hpp>

#include <algorithm>
#include <format>

namespace troupe::sdk::detail {
namespace {

using namespace std::chrono_literals;

constexpr clock::duration max_prefetch_age = 500ms;
/// The takes of several hash slots can be answered at once, with more jobs than can start.
constexpr clock::duration max_immediate_age = 20ms;
/// The server's clock counts whole milliseconds, and must also have reached the TIMEOUT.
constexpr clock::duration timeout_margin = 2ms;

/// Returns the type and message of the current exception, and of each nested one.
std::string format_current_exception() {
  try {
    throw;
  } catch (const std::exception& error) {
    std::string trace = boost::core::demangle(typeid(error).name()) + ": " + error.what();
    try {
      std::rethrow_if_nested(error);
    } catch (...) {
      trace += "\ncaused by " + format_current_exception();
    }
    return trace;
  } catch (...) {
    return "an exception that is not a std::exception";
  }
}

} // namespace

delivery::delivery(progress_sink& sink, const server_limits& limits, value&& entry,
                   clock::time_point requested_at, clock::time_point now)
    : min_lease_start(requested_at), renewed_at(now), progress_sink_(sink), limits_(limits) {
  std::vector<value> fields = std::move(entry).items();
  queue = original_.queue = fields.at(0).string();
  id = original_.id = fields.at(1).string();
  token = original_.token = fields.at(2).integer();
  attempt = original_.attempt = fields.at(3).integer();
  payload = std::move(fields.at(4)).string();
  lease = 1ms * fields.at(5).integer();
  timeout = original_.timeout = 1ms * fields.at(6).integer();
  if (timeout > 0ms)
    earliest_timeout_at = requested_at + timeout;
  mode = static_cast<delivery_mode>(fields.at(7).integer());
  renewal_interval = std::clamp<clock::duration>(lease / 3, 2ms, 2s);
  // A job that is still waiting at its first renewal is released instead.
  start_deadline =
      now + std::min(renewal_interval, is_prefetched() ? max_prefetch_age : max_immediate_age);
  if (!is_isolated())
    start_timeout(now);
}

void delivery::start_timeout(clock::time_point now) {
  if (original_.timeout > 0ms)
    timeout_at = now + original_.timeout + timeout_margin;
}

std::string delivery::format_name() const {
  return std::format("job {:?} of queue {:?}", original_.id, original_.queue);
}

std::chrono::milliseconds delivery::get_run_time() const {
  return std::chrono::round<std::chrono::milliseconds>(ended_at.value_or(clock::now()) -
                                                       started_at.value());
}

attempt_report delivery::make_report(attempt_outcome outcome, std::string reason) const {
  return {.queue = original_.queue,
          .id = original_.id,
          .attempt = original_.attempt,
          .outcome = outcome,
          .cause = std::move(reason),
          .run_time = get_run_time()};
}

void delivery::report_progress(std::string progress) {
  if (progress.size() > limits_.max_progress_bytes)
    throw std::length_error{std::format("the progress of {} bytes exceeds the maximum of {} bytes",
                                        progress.size(), limits_.max_progress_bytes)};
  progress_sink_.send_progress(shared_from_this(), std::move(progress));
}

settlement delivery::make_ack_without_result(std::string_view reason) const {
  const std::string_view truncated =
      reason.empty() ? "no reason was given" : reason.substr(0, limits_.max_error_bytes);
  return {make_command("JOB.ACK").add("NORESULT", truncated), attempt_outcome::done,
          std::string{truncated}};
}

settlement delivery::run_handler(const worker::handler& handler) {
  const auto make_failure = [this](std::string_view message, auto... options) {
    const std::string_view truncated = message.substr(0, limits_.max_error_bytes);
    return settlement{make_command("JOB.FAIL").add(truncated, options...), attempt_outcome::failed,
                      std::string{truncated}};
  };
  try {
    std::optional<std::string> result = handler(*this);
    if (result && result->size() > limits_.max_result_bytes)
      return make_ack_without_result(
          std::format("the result of {} bytes exceeds the maximum of {} bytes", result->size(),
                      limits_.max_result_bytes));
    settlement ack{make_command("JOB.ACK"), attempt_outcome::done};
    if (result)
      ack.request.add("RESULT", std::move(*result));
    return ack;
  } catch (const result_error& error) {
    return make_ack_without_result(error.what());
  } catch (const fatal_failure& error) {
    return make_failure(error.what(), "FATAL");
  } catch (const attempt_failure& error) {
    return error.delay ? make_failure(error.what(), "DELAY",
                                      std::clamp(*error.delay, 0ms, limits_.max_duration))
                       : make_failure(error.what());
  } catch (...) {
    return make_failure(format_current_exception());
  }
}

} // namespace troupe::sdk::detail
