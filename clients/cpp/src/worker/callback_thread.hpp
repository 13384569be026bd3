#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace troupe::sdk::detail {

/// Runs callbacks in order on a dedicated thread, so that a slow one delays neither I/O nor lease
/// renewal. Thread-safe. The destructor runs the remaining callbacks.
class callback_thread {
public:
  void post(std::function<void()> callback) {
    const std::lock_guard lock{mutex_};
    backlog_.push_back(std::move(callback));
    posted_.notify_one();
  }

  std::size_t get_backlog_size() const {
    const std::lock_guard lock{mutex_};
    return backlog_.size();
  }

private:
  void run_callbacks(const std::stop_token& stop_token) {
    std::unique_lock lock{mutex_};
    while (posted_.wait(lock, stop_token, [this] { return !backlog_.empty(); })) {
      const std::function<void()> callback = std::move(backlog_.front());
      backlog_.pop_front();
      lock.unlock();
      callback();
      lock.lock();
    }
  }

  mutable std::mutex mutex_;
  std::condition_variable_any posted_;
  std::deque<std::function<void()>> backlog_;
  std::jthread thread_{[this](const std::stop_token& stop_token) { run_callbacks(stop_token); }};
};

} // namespace troupe::sdk::detail
