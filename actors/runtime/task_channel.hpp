#pragma once

#include "actors/runtime/event_loop.hpp"

#include <vector>

namespace troupe {

/// Sends tasks from one loop to another, in order. All tasks of one round of the sending loop are
/// one CAF message to an actor on the other. Within a loop, a send is a direct call.
class task_channel {
public:
  /// With `carries_io_tasks`, the receiving loop's `reentrancy_guard` does not defer them.
  task_channel(event_loop& from, event_loop& to, bool carries_io_tasks = false);
  ~task_channel();

  /// Called on the sending loop.
  template <class Task>
  void send(Task&& work) {
    if (recipient_ == nullptr)
      work();
    else
      add(std::forward<Task>(work));
  }

  /// Sends without waiting for the end of the round. The loops must differ.
  void send_now(task work) {
    batch_.push_back(std::move(work));
    flush();
  }

  /// Sends at once what is waiting for the end of the round.
  void flush();

  /// Called on the receiving loop by a task that runs long: runs those that arrived with it.
  void run_arrived();

private:
  struct recipient;

  void add(task work);

  event_loop& from_;
  std::unique_ptr<recipient> recipient_;
  std::vector<task> batch_;
};

} // namespace troupe
