#include "actors/keyspace/keyspace_directory.hpp"

#include "store/disk/persistence.hpp"

namespace troupe {

keyspace_directory::keyspace_directory(actor_keyspace& owner, event_loop& loop, const clock& time,
                                       const command_table& table, settings config)
    : clock_(time), table_(table), stats_(table.commands().size()),
      executor_(*this, owner, loop.guard()), data_(changes_, config.databases, config.seed),
      timers_(loop, time), supervisor_(failures_, loop),
      keys_(*this, config.databases, config.passivate), maintenance_(*this, loop),
      finish_task_(loop.guard(), [this] { finish_batch(); }) {
  context().reported_types = keys_.active_types();
  refresh_time();
}

keyspace_directory::~keyspace_directory() = default;

void keyspace_directory::finish_batch() {
  if (timekeeper_.take_step()) [[unlikely]] {
    for (std::uint32_t index = 0; index < database_count(); ++index)
      db(index).restart_sweep();
    keys_.mark_all_dirty();
  }
  keys_.process_dirty_keys();
  for (keyspace_module* module : modules)
    module->after_commands();
  if (timekeeper_.is_offset_unlogged() && context().log != nullptr && !is_loading_ &&
      !context().is_frozen() &&
      limits_.check_write(sizeof(store_clock::reading), write_kind::drains)) [[unlikely]]
    timekeeper_.log_reading();
  timekeeper_.end_record(); // Of keys that expired outside any command.
  if (persistence_ != nullptr)
    persistence_->schedule_flush_if_needed();
  maintenance_.schedule();
  stats_.peak_memory = std::max(stats_.peak_memory, get_used_memory());
}

void keyspace_directory::on_disk_progress() {
  commits_.run_committed();
  maintenance_.schedule();
}

void keyspace_directory::catch_up() {
  refresh_time();
  timekeeper_.read_wall_clock();
  finish_work();
  // Freeing a deleted queue can leave work for the timers.
  do {
    while (timers_.run_expired_timers()) {
    }
  } while (maintenance_.catch_up());
}

void keyspace_directory::end_loading(persistence& storage) {
  is_loading_ = false;
  persistence_ = &storage;
  timekeeper_.resume();
  for (std::uint32_t index = 0; index < database_count(); ++index)
    keys_.adopt(db(index));
  for (keyspace_module* module : modules)
    module->on_loaded();
  finish_work();
}

void keyspace_directory::set_paused(pause_reason reason, bool is_paused) {
  const std::uint8_t bit = std::to_underlying(reason);
  pause_reasons_ = is_paused ? pause_reasons_ | bit : pause_reasons_ & ~bit;
  const bool was_paused = std::exchange(context().paused, pause_reasons_ != 0);
  if (!was_paused || context().paused)
    return;
  refresh_time();
  context().earliest_new_expiry = context().now;
  keys_.mark_all_dirty();
  for (keyspace_module* module : modules)
    module->on_resumed();
}

void keyspace_directory::flush(database& db, bool keep_queues) {
  changes_.before_replacement(db, nullptr, keep_queues);
  if (keep_queues)
    db.clear_unpinned();
  else
    db.clear();
}

void keyspace_directory::swap(database& first, database& second) {
  if (&first == &second)
    return;
  changes_.before_replacement(first, &second, false);
  first.swap_contents(second);
  keys_.adopt(first);
  keys_.adopt(second);
}

void keyspace_directory::remove_session(session& caller) {
  watches_.stop_watching(caller);
  for (keyspace_module* module : modules)
    module->remove_session(caller);
}

bool keyspace_directory::release_module_memory(std::int64_t bytes) {
  return bytes > 0 && std::ranges::any_of(modules, [bytes](keyspace_module* module) {
           return module->release_memory(bytes);
         });
}

} // namespace troupe
