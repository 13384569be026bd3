#pragma once

#include "actors/keyspace/keyspace_directory.hpp"
#include "broker/session/client.hpp"
#include "broker/session/key_prefetcher.hpp"

#include <vector>

namespace troupe {

class client_registry;
class request_dispatcher;

/// Decides when each client proceeds. Work is collected during a round of the event loop and done
/// at its end, so a subscriber gets the messages of many publishers in one write.
class client_scheduler {
public:
  client_scheduler(event_loop& loop, keyspace_directory& keyspace, client_registry& registry,
                   request_dispatcher& dispatcher);

  /// Has the client proceed, or be destroyed if it is dropped, at the end of this round.
  void schedule(client& peer) {
    if (!peer.is_scheduled_)
      add_to_round(peer);
  }
  /// Schedules a client that has new requests. They run together with those of the next few
  /// clients, so that even single commands are prefetched.
  void stage(client& sender);
  /// Lets the scheduled clients proceed. A long script calls this from inside one of them.
  void run_scheduled();
  /// Drops all references to clients.
  void clear();

  /// A blocked client has its reply, which is sent ahead of the reply that caused it.
  void mark_unblocked(client& peer);
  /// The client has output that waits for the log.
  void await_commit(client& peer) { awaiting_commit_.push_back(peer.id); }
  /// The client's next request waits for `release_throttled`.
  void await_admission(client& peer) { throttled_.push_back(peer.id); }
  /// Has the requests that admission has delayed try again.
  void release_throttled();
  void on_disk_progress();

private:
  void add_to_round(client& peer);
  void run_client(client& peer);
  void flush_unblocked();
  void finish_round();
  void destroy_dropped();

  event_loop& loop_;
  keyspace_directory& keyspace_;
  client_registry& registry_;
  request_dispatcher& dispatcher_;
  key_prefetcher prefetcher_;
  guarded_task destroy_task_{loop_.guard(), [this] { destroy_dropped(); }};
  std::vector<client*> scheduled_;
  std::vector<client*> running_;
  std::vector<client*> dropped_;
  std::vector<client*> unblocked_;
  // By id, since these may be destroyed meanwhile.
  std::vector<std::uint64_t> awaiting_commit_;
  std::vector<std::uint64_t> throttled_;
  std::size_t staged_count_ = 0;
  std::size_t next_running_index_ = 0;
  bool is_round_end_posted_ = false;
};

} // namespace troupe
