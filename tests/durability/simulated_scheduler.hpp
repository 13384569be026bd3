#pragma once

#include "store/base/random.hpp"
#include "store/disk/scheduler.hpp"

#include <array>
#include <deque>

namespace troupe {

/// Runs the tasks of a server's three threads on one, in a random valid interleaving.
class simulated_scheduler final : public scheduler {
public:
  explicit simulated_scheduler(std::uint64_t seed) : random_(seed) {
    for (task_queue& candidate : queues_)
      candidate.weight = std::uint64_t{1} << random_.next_below(4);
  }

  void offload(io_queue target_queue, job work, completion on_complete) override {
    const auto index = static_cast<std::size_t>(target_queue);
    queues_[index].tasks.emplace_back(
        [this, index, work = std::move(work), on_complete = std::move(on_complete)]() mutable {
          ++running_jobs_;
          std::expected<void, error> result = work();
          --running_jobs_;
          queues_[io_queue_count + index].tasks.emplace_back(
              [on_complete = std::move(on_complete), result = std::move(result)]() mutable {
                on_complete(std::move(result));
              });
        });
  }
  void run_soon(std::move_only_function<void()> work) override {
    queues_.back().tasks.push_back(std::move(work));
  }

  /// Whether an offloaded job is running. It may call `step` to simulate the other threads.
  bool is_in_job() const { return running_jobs_ > 0; }

  /// Runs one task, and returns whether there was any.
  bool step() {
    task_queue* selected = nullptr;
    std::uint64_t total_weight = 0;
    for (task_queue& candidate : queues_)
      if (!candidate.tasks.empty() && !candidate.is_running &&
          random_.next_below(total_weight += candidate.weight) < candidate.weight)
        selected = &candidate;
    if (selected == nullptr)
      return false;
    selected->is_running = true;
    selected->tasks.front()();
    selected->tasks.pop_front();
    selected->is_running = false;
    return true;
  }

private:
  static constexpr std::size_t io_queue_count = 2;

  struct task_queue {
    std::deque<std::move_only_function<void()>> tasks;
    std::uint64_t weight = 1;
    bool is_running = false;
  };

  random_source random_;
  /// The jobs of each I/O queue, the completions of each, and the keyspace thread's tasks.
  std::array<task_queue, 2 * io_queue_count + 1> queues_;
  int running_jobs_ = 0;
};

} // namespace troupe
