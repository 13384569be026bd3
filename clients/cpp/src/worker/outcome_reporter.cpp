#include "outcome_reporter.hpp"

#include "call_errors.hpp"
#include "error_codes.hpp"

#include <format>

namespace troupe::sdk::detail {
namespace {

constexpr clock::duration max_retry_interval = std::chrono::milliseconds{500};
/// The index of RESULT in a JOB.ACK.
constexpr std::size_t result_option_index = 4;

bool carries_result(const settlement& content) {
  const auto& args = content.request.words();
  return content.outcome == attempt_outcome::done && args.size() > result_option_index &&
         args[result_option_index] == "RESULT";
}

} // namespace

void outcome_reporter::report_handler_result(const delivery_ptr& job, settlement result) {
  if (job->has_settlement)
    return;
  if (result.outcome == attempt_outcome::failed) {
    const stop_reason reason = job->get_stop_reason();
    if (reason == stop_reason::cancelled || reason == stop_reason::lease_lost)
      result.outcome = attempt_outcome::stopped;
    else if (!log_.reports_attempts())
      log_.write_line(std::format("{} failed at attempt {}: {:?}", job->format_name(),
                                  job->get_attempt(), result.reason));
  } else if (!result.reason.empty()) {
    log_lost_result(*job, result.reason);
  }
  start_settlement(job, std::move(result));
}

void outcome_reporter::release_job(const delivery_ptr& job, std::string reason) {
  start_settlement(job,
                   {job->make_command("JOB.RELEASE"), attempt_outcome::stopped, std::move(reason)});
}

void outcome_reporter::start_settlement(const delivery_ptr& job, settlement content) {
  if (job->unsent_progress)
    leases_.force_renewal(job);
  job->has_settlement = true;
  job->settlement_outcome = content.outcome;
  job->settlement_entry = unsettled_jobs_.insert(unsettled_jobs_.end(), job);
  // After a revocation, only JOB.ACK can still take effect.
  if (job->is_revoked && content.outcome != attempt_outcome::done)
    finish_settlement(job, content.outcome, std::move(content.reason));
  else
    send_settlement(job, std::move(content));
}

void outcome_reporter::send_settlement(const delivery_ptr& job, settlement content) {
  auto on_reply = [this, job, outcome = content.outcome,
                   reason = std::move(content.reason)](value&& reply, call& sent_call) mutable {
    if (reply.is_error())
      handle_error(job, {std::move(sent_call.request), outcome, std::move(reason)}, reply,
                   sent_call.exceeded_limit);
    else
      finish_settlement(job, outcome, std::move(reason));
    if (reply.is_error() || job->is_isolated() || unsettled_jobs_.empty())
      events_.on_state_changed();
  };
  channel_.enqueue_call(std::move(content.request), std::move(on_reply));
}

void outcome_reporter::handle_error(const delivery_ptr& job, settlement content, const value& error,
                                    bool exceeded_limit) {
  const std::string error_text = format_error(error);
  if (carries_result(content) && !is_lease_revoked(error) &&
      (exceeded_limit || !is_transient_error(error))) {
    const std::string reason = std::format("the server rejected the result of {} bytes: {}",
                                           content.request.words().back().size(), error_text);
    log_lost_result(*job, reason);
    return send_settlement(job, job->make_ack_without_result(reason));
  }
  const bool is_ack = content.outcome == attempt_outcome::done;
  const bool is_final = is_lease_revoked(error) || is_permanent_error(error);
  // After a TIMEOUT, the JOB.TOUCH has already failed the attempt.
  const bool is_expected = error.error_code() == "CANCELLED" ||
                           (error.error_code() == "NOJOB" && !job->started_at) ||
                           (!is_ack && job->has_timed_out && is_lease_revoked(error));
  if (!is_expected && job->has_timed_out && is_lease_revoked(error))
    log_.write_line(
        std::format("{} exceeded its TIMEOUT, and its result is discarded", job->format_name()));
  else if (!is_expected && (is_final || !std::exchange(job->has_logged_retry, true)))
    log_.write_line(std::format("{} of {} failed{}: {:?}", content.request.words()[0],
                                job->format_name(), is_final ? "" : " and will be retried",
                                error_text));
  if (!is_final) {
    const auto due_at = clock::now() + std::min(job->renewal_interval, max_retry_interval);
    retries_.push_back({job, std::move(content), due_at});
    return wakeup_.wake_by(due_at);
  }
  if (is_ack)
    finish_settlement(job, attempt_outcome::unconfirmed, error_text);
  else
    finish_settlement(job, content.outcome, std::move(content.reason));
  // A worker that cannot acknowledge would make every job run again when its lease expires.
  if (is_ack && is_permanent_error(error))
    events_.on_permanent_error(to_exception(error));
}

void outcome_reporter::send_due_retries(clock::time_point now) {
  for (settlement_retry& retry : std::exchange(retries_, {})) {
    if (now >= retry.due_at) {
      // The settlement goes first, since a JOB.TOUCH could fail the attempt for its TIMEOUT.
      send_settlement(retry.job, std::move(retry.content));
      leases_.renew_lease(retry.job);
    } else {
      wakeup_.wake_by(retry.due_at);
      retries_.push_back(std::move(retry));
    }
  }
}

void outcome_reporter::finish_settlement(const delivery_ptr& job, attempt_outcome outcome,
                                         std::string reason) {
  log_.report_attempt(*job, outcome, std::move(reason));
  job->is_settled = true;
  unsettled_jobs_.erase(job->settlement_entry);
}

void outcome_reporter::abandon_settlements() {
  constexpr const char* reason = "the worker stopped before the server recorded the outcome";
  while (!unsettled_jobs_.empty()) {
    const delivery_ptr job = unsettled_jobs_.front();
    if (job->started_at)
      log_.write_line(std::format("{} may run again: {}", job->format_name(), reason));
    const bool is_ack = job->settlement_outcome == attempt_outcome::done;
    finish_settlement(job, is_ack ? attempt_outcome::unconfirmed : job->settlement_outcome, reason);
  }
}

void outcome_reporter::log_lost_result(const delivery& job, const std::string& reason) {
  log_.write_line(std::format("the result of {} is lost: {:?}", job.format_name(), reason));
}

} // namespace troupe::sdk::detail
