#pragma once

#include "actors/runtime/timer_queue.hpp"

namespace troupe {

class client_registry;
class keyspace_directory;

/// CLIENT PAUSE: until a deadline, all commands wait, or those that may write. Timers, expiry and
/// eviction change no data meanwhile.
class client_pause {
public:
  client_pause(keyspace_directory& keyspace, client_registry& clients)
      : keyspace_(keyspace), clients_(clients) {}

  /// A pause in progress only gets longer and stricter. `is_direct` is false inside a transaction,
  /// which must end before the keyspace is paused or resumed.
  void begin(instant until, bool all_commands, bool is_direct);
  void end(bool is_direct);

  bool is_on() const { return until_ != instant::min(); }
  bool applies_to_all_commands() const { return all_commands_; }

private:
  void update_keyspace(bool is_direct);
  void on_timer();

  keyspace_directory& keyspace_;
  client_registry& clients_;
  callback_timer timer_{[this] { on_timer(); }};
  instant until_ = instant::min();
  bool all_commands_ = false;
};

} // namespace troupe
