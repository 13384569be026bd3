#include "lease_manager.hpp"

#include "call_errors.hpp"
#include "error_codes.hpp"

#include <format>

namespace troupe::sdk::detail {
namespace {

/// The index of the first option in a JOB.TOUCH.
constexpr std::size_t touch_option_index = 4;
/// The server starts a TIMEOUT before the job arrives, so it can expire this much earlier there.
constexpr std::chrono::milliseconds max_timeout_skew{100};

bool has_touch_option(const command& request, std::string_view option) {
  return request.words().size() > touch_option_index &&
         request.words()[touch_option_index] == option;
}

} // namespace

void lease_manager::send_progress(const delivery_ptr& job, std::string progress) {
  const std::lock_guard lock{channel_.get_mutex()};
  if (job->has_settlement || channel_.is_closed())
    return;
  job->unsent_progress = std::move(progress);
  renew_lease(job);
  channel_.flush();
}

void lease_manager::renew_lease_if_due(const delivery_ptr& job, clock::time_point now) {
  if (job->has_settlement || job->is_revoked)
    return;
  if (now >= job->get_next_renewal())
    renew_lease(job);
  if (!job->is_touch_in_flight)
    wakeup_.wake_by(job->get_next_renewal());
}

void lease_manager::force_renewal(const delivery_ptr& job) {
  job->is_touch_in_flight = false;
  renew_lease(job);
}

void lease_manager::renew_lease(const delivery_ptr& job) {
  if (job->is_touch_in_flight || job->is_revoked)
    return;
  job->is_touch_in_flight = true;
  job->renewed_at = clock::now();
  command request = job->make_command("JOB.TOUCH");
  if (job->is_start_requested && !job->started_at)
    request.add("START");
  else if (job->unsent_progress)
    request.add("PROGRESS", *std::exchange(job->unsent_progress, {}));
  const auto on_reply = [this, job, sent_at = job->renewed_at](value&& reply, call& touch_call) {
    job->is_touch_in_flight = false;
    if (job->has_settlement || job->is_revoked)
      return;
    if (!reply.is_error())
      job->min_lease_start = sent_at;
    if (is_lease_revoked(reply))
      handle_revocation(job, reply);
    else
      handle_touch_reply(job, reply, touch_call.request);
    events_.on_state_changed();
  };
  channel_.enqueue_call(std::move(request), on_reply);
}

void lease_manager::handle_touch_reply(const delivery_ptr& job, const value& reply,
                                       const command& request) {
  wakeup_.wake_by(job->get_next_renewal());
  if (reply.is_error())
    log_.write_line(std::format("cannot renew {}: {:?}", job->format_name(), format_error(reply)));
  if (job->started_at) {
    // If the progress was rejected, the lease was not renewed either.
    if (job->unsent_progress ||
        (has_touch_option(request, "PROGRESS") && reply.is_error(value::fault::refused)))
      renew_lease(job);
  } else if (is_permanent_error(reply)) {
    events_.on_permanent_error(to_exception(reply));
  } else if (!reply.is_error()) {
    events_.on_lease_confirmed(job, has_touch_option(request, "START"));
  }
}

void lease_manager::handle_revocation(const delivery_ptr& job, const value& error) {
  job->is_revoked = true;
  stop_reason reason = stop_reason::cancelled;
  if (error.error_code() == "STALE") {
    const auto now = clock::now();
    // While the lease cannot have expired, only the TIMEOUT explains STALE.
    const bool is_timeout =
        now + max_timeout_skew >= job->timeout_at ||
        (now >= job->earliest_timeout_at && now < job->min_lease_start + job->lease);
    reason = job->started_at && is_timeout ? stop_reason::timeout : stop_reason::lease_lost;
  }
  if (reason != stop_reason::timeout && error.error_code() != "CANCELLED")
    log_.write_line(
        std::format("the lease of {} is lost: {:?}", job->format_name(), format_error(error)));
  job->has_timed_out |=
      reason == stop_reason::timeout && job->get_stop_reason() == stop_reason::none;
  events_.on_lease_revoked(job, reason);
}

} // namespace troupe::sdk::detail
