#include "actors/keyspace/key_change_notifier.hpp"

#include "actors/keyspace/keyspace_directory.hpp"

#include <stdexcept>

namespace troupe {

void key_change_notifier::report_reads(const command_context& context) const {
  if (listener_ != nullptr)
    context.spec.for_each_key(context.args, [&](std::string_view name) {
      listener_->on_read(context.caller.client_id, name);
    });
}

void key_change_notifier::before_replacement(database& db, database* other, bool keep_queues) {
  keyspace_.keys().on_replace(db, other, keep_queues);
  if (other != nullptr)
    keyspace_.keys().on_replace(*other, &db);
  if (listener_ != nullptr)
    listener_->on_flush();
  keyspace_.executor().mark_state_modified();
}

void key_change_notifier::on_access(const key& used, value_type type) {
  keyspace_.keys().on_use(used, type);
}

inline void key_change_notifier::notify_change(const key& changing, bool is_watched) {
  command_executor& executor = keyspace_.executor();
  if (key_state* state = keyspace_.keys().find(changing)) {
    if (state->fault != injected_fault::none) [[unlikely]] {
      if (std::exchange(state->fault, injected_fault::none) == injected_fault::after_change)
        executor.mark_state_modified();
      executor.set_current_actor(state);
      throw std::runtime_error{"fault injected by DEBUG CRASH-ACTOR"};
    }
    keyspace_.keys().on_change(*state, is_watched);
  }
  if (listener_ != nullptr) [[unlikely]]
    listener_->on_change(executor.get_client_id(), changing.name());
  executor.mark_state_modified();
}

void key_change_notifier::before_change(const key& changing) {
  notify_change(changing, true);
}

void key_change_notifier::before_unwatched_change(const key& changing) {
  notify_change(changing, false);
}

void key_change_notifier::before_removal(const key& changing, removal reason) {
  if (key_state* state = keyspace_.keys().find(changing)) {
    keyspace_.keys().on_change(*state, reason != removal::job_history);
    if (reason == removal::evicted) // Otherwise its idle actor would cause further evictions.
      state->last_used = {};
  }
  statistics& stats = keyspace_.stats();
  if (reason != removal::job_history)
    ++(reason == removal::expired   ? stats.expired_keys
       : reason == removal::evicted ? stats.evicted_keys
                                    : stats.expired_fields);
  if (listener_ != nullptr)
    listener_->on_change(0, changing.name());
}

void key_change_notifier::on_event(const key& subject, std::string_view event) {
  actor_state* const current_actor = keyspace_.executor().get_current_actor();
  for (keyspace_module* module : keyspace_.modules)
    module->on_key_event(subject, event);
  keyspace_.executor().set_current_actor(current_actor);
}

} // namespace troupe
