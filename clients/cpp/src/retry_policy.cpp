#include "retry_policy.hpp"

#include "call_errors.hpp"

#include <algorithm>

namespace troupe::sdk::detail {
namespace {

/// Ends a call that breaks every connection on which it is sent.
constexpr int max_send_count = 8;

} // namespace

bool retry_policy::should_retry_rejection(const call& answered_call) const {
  const std::string& code = answered_call.rejection_code;
  if (code.empty())
    return false;
  if (options_.direct || resolver_.is_standalone())
    return code == "LOADING";
  return !(options_.fail_fast && code == "CLUSTERDOWN" && topology_.has_unassigned_slots());
}

bool retry_policy::can_resend(const call& lost_call) const {
  return !lost_call.is_cancelled && !lost_call.exceeded_limit &&
         lost_call.send_count < max_send_count && commands_.is_idempotent(lost_call);
}

bool retry_policy::check_drained_reply(const call& answered_call, const value& result) {
  const bool has_overtaken = answered_call.sequence_number > first_rejected_;
  const bool was_aborted = result.error_code() == "ABORTED" && commands_.is_blocking(answered_call);
  if (!answered_call.is_cancelled &&
      (was_aborted || (has_overtaken && commands_.is_readonly(answered_call))))
    return true;
  if (has_overtaken && !result.is_error() && commands_.may_write(answered_call))
    last_overtaking_write_ = std::max(last_overtaking_write_, answered_call.sequence_number);
  return false;
}

std::optional<value> retry_policy::check_order(call& pending_call) const {
  if (const auto error = std::move(pending_call.rejection_error);
      error && pending_call.sequence_number < last_overtaking_write_)
    return std::move(*error);
  if (pending_call.sequence_number < last_session_change_)
    return make_connection_error(
        "the call was rejected, and a retry would run as another user or in another database");
  return std::nullopt;
}

void retry_policy::record_rejection(call& rejected_call, const value& error) {
  // Later calls may overtake a blocking call, and a MOVED one only if they are for other shards.
  if (commands_.is_blocking(rejected_call))
    return;
  first_rejected_ = std::min(first_rejected_, rejected_call.sequence_number);
  if (rejected_call.rejection_code != "MOVED")
    rejected_call.rejection_error = std::make_unique<value>(error);
}

} // namespace troupe::sdk::detail
