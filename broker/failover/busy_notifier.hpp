#pragma once

#include "actors/runtime/timer_queue.hpp"
#include "broker/replication/peer_link.hpp"

#include <mutex>
#include <thread>

namespace troupe {

/// While a leader's main thread runs a long command and sends no heartbeats, notifies the other
/// members from a separate thread that the leader is alive.
///
/// It does so only while the main thread consumes CPU time, so a deadlock or a blocked system call
/// still causes a failover, and for at most `repl-timeout`, so an endless script does too.
class busy_notifier {
public:
  struct notice {
    options settings;
    std::vector<node_address> recipients;
    /// Encoded in RESP.
    std::string command;
  };

  /// Watches the calling thread.
  busy_notifier(caf::actor_system& system, const clock& time);
  ~busy_notifier();

  /// The watched thread calls this whenever it runs its periodic work.
  void mark_progress() { progress_time_ = clock_.now(); }
  /// Null while this node is not the leader.
  void set_notice(std::shared_ptr<const notice> next);

private:
  void tick();

  const clock& clock_;
  clockid_t watched_cpu_clock_{};
  std::atomic<instant> progress_time_;
  std::mutex mutex_;
  std::shared_ptr<const notice> notice_;

  // Only the notifier's thread uses these.
  event_loop loop_;
  timer_queue timers_{loop_, clock_};
  callback_timer ticker_{[this] { tick(); }};
  std::chrono::nanoseconds last_cpu_time_{};
  std::list<peer_link> links_;
  std::jthread thread_;
};

} // namespace troupe
