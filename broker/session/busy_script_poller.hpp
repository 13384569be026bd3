#pragma once

#include "broker/session/client_registry.hpp"
#include "broker/session/server_state.hpp"
#include "store/disk/persistence.hpp"

#include <deque>

namespace troupe {

/// Keeps sockets and the log moving while a script runs past `busy-reply-threshold`. It is the only
/// code that re-enters the event loop; the loop's `reentrancy_guard` defers all other work.
class busy_script_poller {
public:
  busy_script_poller(event_loop& loop, keyspace_directory& keyspace, client_registry& clients,
                     std::deque<io_thread>& io_threads)
      : loop_(loop), keyspace_(keyspace), clients_(clients), io_threads_(io_threads) {}

  /// Does the I/O that is ready, unless the loop has stopped.
  void poll() { poll_once(false); }
  /// The script has ended, so deferred work may run.
  void end_polling() { loop_.end_polling(); }
  bool is_loop_stopped() const { return loop_.is_stopped(); }
  /// Syncs every earlier record and stops the loop, so that the script's own is never written.
  void stop_server();

private:
  void poll_once(bool syncs_log);

  event_loop& loop_;
  keyspace_directory& keyspace_;
  client_registry& clients_;
  std::deque<io_thread>& io_threads_;
};

} // namespace troupe
