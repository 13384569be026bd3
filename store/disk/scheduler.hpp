#pragma once

#include "store/base/error.hpp"

#include <functional>

namespace troupe {

/// Runs the disk work of persistence without blocking commands. It is injected so that a simulation
/// can control the order of events.
class scheduler {
public:
  /// Each queue runs its jobs in FIFO order, so a slow snapshot does not delay the log.
  enum class io_queue : std::uint8_t { log, background };

  using job = std::move_only_function<std::expected<void, error>()>;
  using completion = std::move_only_function<void(std::expected<void, error>)>;

  virtual ~scheduler() = default;

  /// Runs `work` on the thread of `queue`, then `on_complete` on the keyspace thread between
  /// commands.
  virtual void offload(io_queue queue, job work, completion on_complete) = 0;
  /// Runs `work` on the keyspace thread, after the commands that are already queued.
  virtual void run_soon(std::move_only_function<void()> work) = 0;
};

} // namespace troupe
