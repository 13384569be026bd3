#pragma once

#include "command_table.hpp"
#include "leader_resolver.hpp"

namespace troupe::sdk::detail {

/// Decides which calls of one connection are sent again, so that no non-idempotent call runs twice
/// and no call runs after a later write.
class retry_policy {
public:
  retry_policy(const client_options& options, const command_table& commands,
               const topology& cluster, const leader_resolver& resolver)
      : options_(options), commands_(commands), topology_(cluster), resolver_(resolver) {}

  /// Whether the reply says that the call was not executed, and that is not its final result.
  bool should_retry_rejection(const call& answered_call) const;
  /// Whether a call may be sent again after its reply was lost.
  bool can_resend(const call& lost_call) const;
  /// For a reply from a node that is being drained. Returns true if the call must be sent again: a
  /// blocking call that the drain aborted, or a read that overtook a rejected call.
  bool check_drained_reply(const call& answered_call, const value& result);
  /// Returns the error of a call that would run out of order if it were sent now.
  std::optional<value> check_order(call& pending_call) const;

  void record_rejection(call& rejected_call, const value& error);
  /// Call when AUTH or SELECT succeeds.
  void record_session_change(const call& answered_call) {
    last_session_change_ = answered_call.sequence_number;
  }
  /// Call when a socket starts to accept calls.
  void clear_rejections() { first_rejected_ = UINT64_MAX; }

private:
  const client_options& options_;
  const command_table& commands_;
  const topology& topology_;
  const leader_resolver& resolver_;

  // These are sequence numbers of calls.

  std::uint64_t first_rejected_ = UINT64_MAX;
  /// The last write that was executed after an earlier call was rejected.
  std::uint64_t last_overtaking_write_ = 0;
  std::uint64_t last_session_change_ = 0;
};

} // namespace troupe::sdk::detail
