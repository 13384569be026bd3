#pragma once

#include "actors/runtime/reentrancy_guard.hpp"
#include "store/effects/journal.hpp"
#include "store/keys/store_context.hpp"

#include <deque>

namespace troupe {

/// Callbacks that wait for the log to be committed to a position. They run in arrival order.
class commit_waiters {
public:
  explicit commit_waiters(const store_context& context) : context_(context) {}

  /// Calls `callback` now or later.
  void add(log_position position, task callback) {
    waiters_.emplace_back(position, std::move(callback));
    run_committed();
  }

  void run_committed() {
    const log_position committed = context_.log != nullptr ? context_.log->committed() : 0;
    for (; !waiters_.empty() && waiters_[0].first <= committed; waiters_.pop_front())
      waiters_[0].second();
  }

  /// Destroys the remaining callbacks uncalled, as their records may be discarded.
  void clear() { waiters_.clear(); }

private:
  const store_context& context_;
  std::deque<std::pair<log_position, task>> waiters_;
};

} // namespace troupe
