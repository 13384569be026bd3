#pragma once

#include "actors/keyspace/key_actors.hpp"
#include "actors/keyspace/keyspace_module.hpp"

#include <queue>

namespace troupe {

class waiter;

/// The commands that are blocked on keys.
///
/// Invariant: across all keys, the oldest waiter that can be served is served first.
class wait_queues final : public keyspace_module, private waiter_service {
public:
  explicit wait_queues(keyspace_directory& keyspace);

  /// The wait queue entry of a session that is blocked on one key.
  static wait_queue_entry& get_wait_entry(session& caller);
  /// Ends a session's wait, if any, with `reason` or, if that is null, as after a timeout.
  void unblock(session& caller, const error* reason);
  /// Moves a session's wait, if any, to another session, which keeps its position in the queues.
  static void transfer_waiter(session& from, session& to) noexcept;
  /// Ends a session's wait, if any, with no reply.
  void remove_session(session& caller) override;
  std::size_t get_blocked_count() const { return blocked_count_; }

private:
  friend class waiter;

  using ready_key = std::pair<std::uint64_t, key_state*>;

  void block(session& caller, const command_entry& spec, arguments args, arguments keys,
             std::optional<instant> deadline, readiness ready) override;
  void block_reader(session& caller, const command_entry& spec, arguments args, arguments keys,
                    std::span<const stream_interest> interests,
                    std::optional<instant> deadline) override;
  void serve_ready_waiters() override;

  /// `get_queue(index, wait_entry)` finds or creates the wait queue for each key.
  template <class QueueGetter>
  void enqueue_waiter(session& caller, const command_entry& spec, arguments args, arguments keys,
                      std::optional<instant> deadline, const QueueGetter& get_queue);
  std::unique_ptr<waiter> dequeue_waiter(session& caller);
  waiter* find_ready_waiter(key_state& state);
  void serve_waiter(waiter& ready_waiter);

  keyspace_directory& keyspace_;
  key_actors& keys_;
  std::priority_queue<ready_key, std::vector<ready_key>, std::greater<>> ready_;
  std::size_t blocked_count_ = 0;
  std::uint64_t last_sequence_number_ = 0;
};

} // namespace troupe
