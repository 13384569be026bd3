#pragma once

#include "actors/runtime/task_channel.hpp"
#include "store/disk/scheduler.hpp"

#include <array>
#include <thread>

namespace troupe {

/// The two actors that do blocking disk I/O, each on its own thread: one for the log, one for
/// background work.
class disk_threads final : public scheduler {
public:
  disk_threads(caf::actor_system& system, event_loop& keyspace_loop);
  /// Waits for running jobs, and discards the queued ones.
  ~disk_threads() override;

  void offload(io_queue where, job work, completion callback) override;
  void run_soon(std::move_only_function<void()> work) override {
    keyspace_loop_.post(std::move(work));
  }

private:
  struct worker {
    worker(caf::actor_system& system, event_loop& keyspace_loop, io_queue target)
        : loop(system), to_worker(keyspace_loop, loop),
          back(loop, keyspace_loop, target == io_queue::log), thread([this] { loop.run(); }) {}

    event_loop loop;
    task_channel to_worker;
    task_channel back;
    std::jthread thread;
  };

  event_loop& keyspace_loop_;
  std::array<worker, 2> workers_;
};

} // namespace troupe
