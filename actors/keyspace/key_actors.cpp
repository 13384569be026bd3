#include "actors/keyspace/key_actors.hpp"

#include "actors/keyspace/keyspace_directory.hpp"
#include <algorithm>

namespace troupe {

key_actors::key_actors(keyspace_directory& keyspace, std::uint32_t databases, bool passivate)
    : keyspace_(keyspace), passivate_(passivate), active_keys_(databases) {}

key_actors::~key_actors() {
  for (auto& table : active_keys_) {
    std::size_t all = SIZE_MAX;
    table.free_incrementally(all, [this](key_state* state) { keyspace_.actors().stop(*state); });
  }
}

std::uint32_t key_actors::active_types() const {
  const auto bit = [](value_type type) { return 1U << static_cast<unsigned>(type); };
  return passivate_ ? bit(value_type::list) | bit(value_type::zset) | bit(value_type::stream) |
                          bit(value_type::queue)
                    : ~0U;
}

key key_actors::open(const key_state& state) const {
  return {keyspace_.db(state.db), state.name(), state.hash};
}

key_state& key_actors::activate(const key& target) {
  if (key_state* state = find(target))
    return *state;
  const std::uint32_t db = target.get_database().index();
  active_keys_[db].reserve(target.hash());
  auto created = std::make_unique<key_state>(*this, db, target.name(), target.hash());
  key_state& state = *created;
  state.last_used = target.context().now;
  keyspace_.actors().spawn(std::move(created));
  active_keys_[db].insert(state.hash, &state);
  mark_dirty(state);
  return state;
}

void key_actors::on_use(const key& used, value_type type) {
  // A key with a behavior is always activated, since the command may give it a timer.
  const behavior_factory& make_behavior = behavior_factories_[std::to_underlying(type)];
  key_state* state = find(used);
  if (state != nullptr)
    state->last_used = used.context().now;
  else if (make_behavior || !passivate_ || idle_actors_ + dirty_keys_.size() < max_idle_actors)
    state = &activate(used);
  if (make_behavior && !state->behavior) {
    state->behavior = make_behavior();
    mark_dirty(*state);
  }
}

void key_actors::on_replace(const database& db, const database* other, bool keep_queues) {
  active_keys_[db.index()].for_each([&](key_state* state) {
    if (keep_queues && db.queues().find(state->name(), state->hash))
      return;
    if (other == nullptr)
      keyspace_.failures().resume(*state);
    // A value that has expired unnoticed is a change too, and could not be noticed later.
    if (db.entries().find(state->name()) || (other != nullptr && other->holds(state->name())))
      signal(*state);
    else
      mark_dirty(*state);
  });
}

void key_actors::adopt(database& db) {
  std::vector<std::string> names;
  (passivate_ ? db.queues() : db.entries()).for_each([&](const entry* item) {
    names.emplace_back(item->name());
  });
  for (const std::string& name : names)
    key{db, name}; // Opening a key activates it.
}

void key_actors::mark_dirty(key_state& state) {
  if (!state.is_dirty_) {
    dirty_keys_.push_back(&state);
    state.is_dirty_ = true;
  }
  if (!state.is_changed_ && state.waiters > 0) {
    changed_keys_.push_back(&state);
    state.is_changed_ = true;
  }
}

void key_actors::signal(key_state& state) {
  mark_dirty(state);
  for (const watch& watcher : state.watches)
    watcher.owner->watched_key_changed_ = true;
}

key_state* key_actors::pop_changed_key() {
  if (changed_keys_.empty())
    return nullptr;
  key_state* state = changed_keys_.back();
  changed_keys_.pop_back();
  state->is_changed_ = false;
  return state;
}

void key_actors::serve_and_update_lifecycles() {
  if (!changed_keys_.empty())
    waiters->serve_ready_waiters();
  for (key_state* state : dirty_keys_)
    update_lifecycle(*state);
  dirty_keys_.clear();
}

void key_actors::mark_all_dirty() {
  for (const hash_table<key_state>& table : active_keys_)
    table.for_each([this](key_state* state) {
      if (state->behavior || state->waiters > 0)
        mark_dirty(*state);
    });
}

void key_actors::set_idle(key_state& state, bool idle) {
  idle_actors_ += static_cast<int>(idle) - static_cast<int>(state.idle_);
  state.idle_ = idle;
}

void key_actors::update_lifecycle(key_state& state) {
  state.is_dirty_ = false;
  set_idle(state, false);
  const instant behavior_timer =
      state.behavior ? state.behavior->get_next_timer(state) : instant::max();
  const store_clock& clock = keyspace_.context().clock;
  const auto keep_active_until = [&](store_time time, instant limit = instant::max()) {
    keyspace_.timers().set(state, std::min({clock.to_instant(time), limit, behavior_timer}));
  };
  if (state.is_awaited())
    return keep_active_until(state.waiters > 0 ? state.ready_at_ : store_time::max());

  const auto value = keyspace_.db(state.db).entries().find(state.name(), state.hash);
  // An actor that has failed stays active, to keep its `failure_record`.
  if (value && (!passivate_ || behavior_timer != instant::max() || state.failures ||
                state.fault != injected_fault::none))
    return keep_active_until(store_time::max());
  const store_time now = keyspace_.context().now;
  if (value && supervisor::has_external_handle(state))
    return keep_active_until(now + idle_time);

  // An emptied queue is often refilled at once, so its actor is kept, unless a caller could observe
  // that it has not terminated.
  const bool should_keep = value ? (active_types() >> static_cast<int>(value->type()) & 1) != 0
                                 : !state.observed && !state.failures;
  if (should_keep && state.last_used + idle_time > now && idle_actors_ < max_idle_actors) {
    set_idle(state, true);
    return keep_active_until(state.last_used + idle_time, state.due());
  }
  keyspace_.failures().resume(state);
  active_keys_[state.db].erase(state.hash, active_keys_[state.db].find(state.name(), state.hash));
  keyspace_.actors().stop(state);
}

key_state::wait_queue& key_state::get_wait_queue(readiness ready) {
  const auto found = std::ranges::find(queues, ready, &wait_queue::ready);
  wait_queue& selected = found != queues.end() ? *found : queues.emplace_front();
  selected.ready = ready;
  return selected;
}

void key_state::on_expired() {
  keyspace_directory& keyspace = owner_.keyspace_;
  keyspace.refresh_time();
  if (behavior)
    behavior->on_timer(*this);
  owner_.mark_dirty(*this);
  keyspace.finish_work();
}

} // namespace troupe
