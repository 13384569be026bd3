#pragma once

#include "actors/keyspace/key_state.hpp"
#include "actors/keyspace/session.hpp"
#include "actors/keyspace/waiter_service.hpp"
#include "store/command/command_table.hpp"

#include <array>
#include <functional>
#include <vector>

namespace troupe {

/// The actors of keys: which keys are active, and when each is activated and passivated. Changes
/// are recorded during a command and acted on after it, in `process_dirty_keys`.
///
/// Invariant: a state is destroyed only at the end of `process_dirty_keys`.
class key_actors {
public:
  /// How long a list, sorted set, stream or queue stays active after its last use.
  static constexpr std::chrono::seconds idle_time{5};
  /// How many keys may be active only because of a recent use. Further keys stay passivated.
  static constexpr std::size_t max_idle_actors = 16'384;

  using behavior_factory = std::function<std::unique_ptr<key_behavior>()>;

  key_actors(keyspace_directory& keyspace, std::uint32_t databases, bool passivate);
  ~key_actors();

  /// The value types that are activated when used, as `store_context::reported_types`.
  std::uint32_t active_types() const;

  key_state* find(std::uint32_t db, std::string_view name, std::uint64_t hash) const {
    if (active_keys_[db].empty())
      return nullptr;
    const auto found = active_keys_[db].find(name, hash);
    return found ? found.get() : nullptr;
  }
  key_state* find(const key& target) const {
    return find(target.get_database().index(), target.name(), target.hash());
  }
  /// Activates the key if it is passivated.
  key_state& activate(const key& target);
  const hash_table<key_state>& get_active_keys(std::uint32_t db) const { return active_keys_[db]; }

  void on_use(const key& used, value_type type);
  /// Its value is about to change.
  void on_change(key_state& state, bool watched = true) {
    if (!state.idle_ || state.is_dirty_ || state.observed || state.behavior)
      watched ? signal(state) : mark_dirty(state);
  }
  /// A database is about to be emptied, or to swap its contents with `other`.
  void on_replace(const database& db, const database* other, bool keep_queues = false);
  /// A database has new keys that no command has opened.
  void adopt(database& db);
  /// Has the next `process_dirty_keys` check this key's waiters and lifecycle.
  void mark_dirty(key_state& state);
  /// The same for every key whose timer may follow the wall clock.
  void mark_all_dirty();

  /// Serves the waiters that are ready, oldest first, then passivates the actors that are no longer
  /// needed.
  void process_dirty_keys() {
    if (!dirty_keys_.empty()) [[unlikely]]
      serve_and_update_lifecycles();
  }

  /// Removes and returns a key whose waiters must be checked; null if there is none.
  key_state* pop_changed_key();
  /// Lets `count` more keys be marked dirty without allocating.
  void reserve_changed_keys(std::size_t count) {
    changed_keys_.reserve(changed_keys_.size() + count);
  }

  key open(const key_state& state) const;

  /// Gives the actor of every key of `type` a behavior.
  void set_behavior_factory(value_type type, behavior_factory factory) {
    behavior_factories_[std::to_underlying(type)] = std::move(factory);
  }

  waiter_service* waiters = nullptr;

private:
  friend class key_state;

  void signal(key_state& state);
  void serve_and_update_lifecycles();
  void update_lifecycle(key_state& state);
  void set_idle(key_state& state, bool idle);

  keyspace_directory& keyspace_;
  const bool passivate_;
  std::vector<hash_table<key_state>> active_keys_;     // By database.
  std::vector<key_state*> changed_keys_;               // Their waiters must be checked.
  std::vector<key_state*> dirty_keys_;                 // Their lifecycle must be updated.
  std::array<behavior_factory, 8> behavior_factories_; // By `value_type`.
  std::size_t idle_actors_ = 0;
};

} // namespace troupe
