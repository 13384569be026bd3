#pragma once

#include "store/base/clock.hpp"

#include <algorithm>
#include <optional>
#include <utility>

namespace troupe {

/// Measures the time for which this node's main thread did not run its periodic work, as during a
/// long command. The node received no messages then, so that time must not count toward the
/// timeouts of other nodes.
class stall_detector {
public:
  /// A longer interval between two calls of `mark` is a stall.
  static constexpr std::chrono::microseconds max_interval = std::chrono::milliseconds{300};

  /// The length of the stall that is in progress at `now`.
  std::chrono::microseconds get_stall(instant now) const {
    return std::max(now - marked_at_.value_or(now), max_interval) - max_interval;
  }
  /// Ends any stall, and returns its length.
  std::chrono::microseconds mark(instant now) {
    const std::chrono::microseconds stall = get_stall(now);
    marked_at_ = now;
    return stall;
  }

private:
  std::optional<instant> marked_at_;
};

} // namespace troupe
