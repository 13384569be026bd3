#pragma once

#include "actors/keyspace/key_state.hpp"
#include "actors/keyspace/session.hpp"
#include "store/command/command_table.hpp"
#include "store/command/stored_request.hpp"

#include <vector>

namespace troupe {

class wait_queues;

/// A blocked command. Its timer is the command's timeout.
class waiter final : public timer_entry, public session_wait {
public:
  waiter(wait_queues& owner, session& caller, const command_entry& spec, arguments args,
         std::uint64_t sequence_number)
      : caller(&caller), request(spec, args), sequence_number(sequence_number), owner_(owner) {}

  session* caller;
  const stored_request request;
  /// Increases in arrival order, across all keys.
  const std::uint64_t sequence_number;
  std::vector<wait_queue_entry> wait_entries;
  /// The number of the job that it waits for, if it does.
  std::uint64_t awaited_job = 0;

private:
  void on_expired() override;

  wait_queues& owner_;
};

} // namespace troupe
