#pragma once

#include "actors/runtime/timer_queue.hpp"
#include "broker/config/options.hpp"
#include "broker/session/pending_reply.hpp"
#include "store/disk/persistence.hpp"
#include "store/effects/journal.hpp"

#include <list>

namespace troupe {

class replica_feeds;

/// The clients that are blocked in WAIT or WAITAOF.
class replication_waiters {
public:
  struct goal {
    log_position position = 0;
    std::int64_t replicas = 0;
    /// For WAITAOF: only synced copies count, and the reply includes the local one.
    bool synced = false;
    bool local = false;
  };

  replication_waiters(const options& settings, timer_queue& timers, const persistence& storage,
                      const replica_feeds& feeds)
      : settings_(settings), timers_(timers), persistence_(storage), feeds_(feeds) {}

  bool is_reached(const goal& requested) const;
  void write_reply(const goal& requested, reply_sink& reply) const;
  void add(const goal& requested, pending_reply reply, std::optional<instant> timeout);

  bool empty() const { return waits_.empty(); }
  void reply_to_satisfied();
  /// Ends the waits of disconnected clients.
  void end_disconnected();
  void fail_all(const error& reason);

private:
  struct wait {
    wait(const goal& requested, pending_reply reply, task on_timeout)
        : requested(requested), reply(reply), timer(std::move(on_timeout)) {}

    goal requested;
    pending_reply reply;
    callback_timer timer;
  };

  bool is_synced_locally(const goal& requested) const;
  void send_reply(const goal& requested, const pending_reply& reply) const;

  const options& settings_;
  timer_queue& timers_;
  const persistence& persistence_;
  const replica_feeds& feeds_;
  std::list<wait> waits_;
};

} // namespace troupe
