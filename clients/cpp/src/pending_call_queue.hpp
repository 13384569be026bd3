#pragma once

#include "call.hpp"
#include "leader_resolver.hpp"

#include <deque>

namespace troupe::sdk::detail {

/// The calls that wait for a connection, each until its deadline.
///
/// Invariant: `calls_` is sorted by sequence number.
class pending_call_queue {
public:
  explicit pending_call_queue(const leader_resolver& resolver) : resolver_(resolver) {}

  bool is_empty() const { return calls_.empty(); }
  void push(call_ptr new_call);
  /// Requires that the queue is not empty.
  call_ptr pop();
  std::deque<call_ptr> take_all() { return std::exchange(calls_, {}); }
  /// Returns false if the call is not in the queue.
  bool remove(const call_ptr& target) { return std::erase(calls_, target) > 0; }

  /// Returns the first call's deadline, or `time_point::max()`.
  clock::time_point get_next_deadline() const {
    return calls_.empty() ? clock::time_point::max() : calls_.front()->deadline;
  }
  void fail_expired_calls(clock::time_point now);
  void fail_all_calls(const value& error);

  /// Completes a call that is not in the queue with `error`, unless it may have been executed.
  void fail_call(call& failed_call, const value& error) const;
  /// Completes a call that is not in the queue with UNKNOWN.
  void fail_lost_call(call& lost_call) const;
  value make_unreachable_error(const char* code = "UNAVAILABLE") const;

private:
  const leader_resolver& resolver_;
  std::deque<call_ptr> calls_;
};

} // namespace troupe::sdk::detail
