#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <utility>

namespace troupe {

using task = std::move_only_function<void()>;

/// The one guard against re-entrancy. A long script polls the event loop from inside its command,
/// so that sockets and the log make progress. Meanwhile the guard is active, and it defers all work
/// that could observe or change the data.
///
/// Invariant: deferred tasks run in their original order, before any later guarded task.
class reentrancy_guard {
public:
  bool is_active() const { return is_active_; }

  template <class Task>
  void run_or_defer(Task&& work) {
    if (is_active_ || !deferred_.empty()) [[unlikely]]
      deferred_.emplace_back(std::forward<Task>(work));
    else
      work();
  }

private:
  friend class event_loop;

  std::deque<task> deferred_;
  bool is_active_ = false;
};

/// A repeatable action behind a `reentrancy_guard`. All calls that are made while the guard is
/// active become one, after it. Destroying the task cancels that call.
class guarded_task {
public:
  guarded_task(reentrancy_guard& guard, task action)
      : guard_(guard), state_(std::make_shared<state>(std::move(action))) {}

  void run() {
    if (!guard_.is_active()) [[likely]]
      state_->action();
    else if (!std::exchange(state_->is_deferred, true))
      defer();
  }

private:
  struct state {
    task action;
    bool is_deferred = false;
  };

  void defer() {
    guard_.run_or_defer([weak_state = std::weak_ptr{state_}] {
      if (const auto locked_state = weak_state.lock()) {
        locked_state->is_deferred = false;
        locked_state->action();
      }
    });
  }

  reentrancy_guard& guard_;
  std::shared_ptr<state> state_;
};

} // namespace troupe
