#pragma once

#include "actors/keyspace/command_context.hpp"

namespace troupe {

/// What the keyspace needs of blocking commands. `wait_queues` implements it.
class waiter_service {
public:
  virtual ~waiter_service() = default;

  /// See `command_context::block`.
  virtual void block(session& caller, const command_entry& spec, arguments args, arguments keys,
                     std::optional<instant> deadline, readiness ready) = 0;
  /// See `command_context::block_reader`.
  virtual void block_reader(session& caller, const command_entry& spec, arguments args,
                            arguments keys, std::span<const stream_interest> interests,
                            std::optional<instant> deadline) = 0;
  /// Serves the waiters of changed keys, oldest first, until none can be served.
  virtual void serve_ready_waiters() = 0;
};

} // namespace troupe
