#include "actors/keyspace/key_watches.hpp"

#include "store/effects/journal.hpp"

namespace troupe {

void key_watches::start_watching(session& caller, const key& watched) {
  key_state& state = keys_.activate(watched);
  if (caller.watches_.contains(&state))
    return;
  keys_.mark_dirty(state);
  auto created = std::make_unique<watch>();
  created->owner = &caller;
  created->actor = &state;
  state.watches.push_back(*created);
  caller.watches_.emplace(&state, std::move(created));
  caller.watch_memory_.add_bytes(estimate_registration_bytes(watched.name()));
}

bool key_watches::watched_key_changed(session& caller) {
  for (const auto& [state, watching] : caller.watches_)
    keys_.open(*watching->actor); // Removes it if it has expired, which is a change.
  if (const journal* log = context_.log; log != nullptr && caller.watched_key_changed_)
    caller.awaited_position = std::max(caller.awaited_position, log->last_write());
  return caller.watched_key_changed_;
}

void key_watches::stop_watching(session& caller) {
  for (const auto& [state, watching] : caller.watches_)
    keys_.mark_dirty(*watching->actor);
  caller.watches_.clear();
  caller.watch_memory_.set_bytes(0);
  caller.watched_key_changed_ = false;
}

} // namespace troupe
