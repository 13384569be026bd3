#pragma once

#include "clock.hpp"

#include <condition_variable>
#include <mutex>

namespace troupe::sdk::detail {

/// The time at which a worker's supervisor thread next runs. Requires the worker's lock.
class wakeup_timer {
public:
  /// Makes the supervisor run at `deadline` or sooner.
  void wake_by(clock::time_point deadline) {
    if (deadline < deadline_) {
      deadline_ = deadline;
      changed_.notify_one();
    }
  }
  void wake_now() {
    deadline_ = {};
    changed_.notify_one();
  }

  // For the thread that waits.

  void reset(clock::time_point deadline) { deadline_ = deadline; }
  /// May return early.
  void wait(std::unique_lock<std::mutex>& lock) {
    const clock::time_point deadline = deadline_; // `deadline_` changes during the wait.
    changed_.wait_until(lock, deadline);
  }

private:
  std::condition_variable changed_;
  clock::time_point deadline_ = clock::time_point::max();
};

} // namespace troupe::sdk::detail
