#include "broker/session/client_pause.hpp"
#include "broker/session/client_registry.hpp"

namespace troupe {

void client_pause::begin(instant until, bool all_commands, bool is_direct) {
  until_ = std::max(until_, until);
  all_commands_ |= all_commands;
  update_keyspace(is_direct);
}

void client_pause::end(bool is_direct) {
  until_ = instant::min();
  all_commands_ = false;
  update_keyspace(is_direct);
  clients_.scheduler.release_throttled();
}

void client_pause::update_keyspace(bool is_direct) {
  if (!is_direct)
    return keyspace_.timers().set(timer_, keyspace_.get_batch_time());
  keyspace_.timers().set(timer_, is_on() ? until_ : instant::max());
  keyspace_.set_paused(pause_reason::client_pause, is_on());
}

void client_pause::on_timer() {
  keyspace_.time().now() >= until_ ? end(true) : update_keyspace(true);
  keyspace_.finish_work();
}

} // namespace troupe
