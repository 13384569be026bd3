#pragma once

#include "call.hpp"

namespace troupe::sdk::detail {

/// Tracks WATCH on one connection. A watch is lost with its socket, and the transaction that it
/// guards must then not run.
class watch_state {
public:
  bool is_active() const { return watch_count_ > 0 || is_lost_; }

  /// Call before each send. Returns false for an EXEC that must not be sent.
  bool record_send(call& next_call);
  void record_rejection(const call& rejected_call);
  void record_disconnect() { is_lost_ |= std::exchange(watch_count_, 0) > 0; }

private:
  /// The WATCH calls since the last EXEC or UNWATCH.
  std::size_t watch_count_ = 0;
  bool is_lost_ = false;
};

} // namespace troupe::sdk::detail
