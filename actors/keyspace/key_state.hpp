#pragma once

#include "actors/keyspace/actor_state.hpp"
#include "actors/keyspace/command_context.hpp"
#include "actors/keyspace/wait_queue_entry.hpp"
#include "actors/runtime/timer_queue.hpp"

#include <forward_list>

namespace troupe {

class key_actors;

/// State that a higher module keeps in a key's actor.
class actor_extension {
public:
  virtual ~actor_extension() = default;
};

/// A session's WATCH of one key.
struct watch : list_link {
  session* owner = nullptr;
  key_state* actor = nullptr;
};

/// When the next change of a key throws, as set by DEBUG CRASH-ACTOR.
enum class injected_fault : std::uint8_t { none, before_change, after_change };

/// What the actor of a key does beyond running commands, such as a job queue's timers.
class key_behavior : public actor_extension {
public:
  /// When `on_timer` is due, or `instant::max()`.
  virtual instant get_next_timer(const key_state& state) const = 0;
  virtual void on_timer(key_state& state) = 0;
  /// The key's waiters are about to be checked for readiness.
  virtual void before_serving_waiters(key_state& state, const key& current) = 0;
};

/// The state of an active key's actor. The value stays in the database's table, so activation moves
/// nothing, and active and passivated keys share one handler.
class key_state final : public actor_state, public timer_entry {
public:
  /// Waiters with the same readiness function, in arrival order. Only the first is checked.
  struct wait_queue {
    readiness ready = nullptr;
    linked_list<wait_queue_entry> wait_entries;
  };

  key_state(key_actors& owner, std::uint32_t db, std::string_view name, std::uint64_t hash)
      : actor_state(actor_kind::key, name), db(db), hash(hash), owner_(owner) {}

  /// Finds or creates the wait queue for `ready`.
  wait_queue& get_wait_queue(readiness ready);
  bool is_awaited() const { return waiters > 0 || !watches.empty(); }

  const std::uint32_t db;
  const std::uint64_t hash;
  std::uint32_t waiters = 0;
  std::forward_list<wait_queue> queues;
  /// The `stream_readers`, created when the first of them blocks here.
  std::unique_ptr<actor_extension> readers;
  linked_list<watch> watches;
  std::unique_ptr<key_behavior> behavior;
  store_time last_used;
  injected_fault fault = injected_fault::none;

private:
  friend class key_actors;
  friend class wait_queues;

  void on_expired() override;

  key_actors& owner_;
  bool is_changed_ = false;                 // Is in `key_actors::changed_keys_`.
  bool is_dirty_ = false;                   // Is in `key_actors::dirty_keys_`.
  bool idle_ = false;                       // Is active only because of a recent use.
  std::uint64_t ready_sequence_number_ = 0; // The waiter for which it is in `wait_queues::ready_`.
  store_time ready_at_;                     // The earliest time at which a waiter may become ready.
};

} // namespace troupe
