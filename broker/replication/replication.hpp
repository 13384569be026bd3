#pragma once

#include "actors/actor_keyspace.hpp"
#include "broker/replication/leader_link.hpp"
#include "broker/replication/peer_link.hpp"
#include "broker/replication/replica_feeds.hpp"
#include "broker/replication/replication_waiters.hpp"
#include "broker/replication/role_controller.hpp"

namespace troupe {

/// A server's replication state: its role, its link to a leader, and its replicas. An operator sets
/// the role, unless there is a `role_controller`.
///
/// Invariant: once data has been replicated, a server begins a new term before it changes that
/// data.
class replication final : private role_check {
public:
  static constexpr std::chrono::milliseconds tick_interval{50};
  /// How long a stopping leader waits for its replicas.
  static constexpr std::chrono::seconds shutdown_timeout{3};

  /// `reload` must start loading the data again, after a leader's snapshot has replaced it.
  replication(const options& settings, event_loop& loop, actor_keyspace& modules,
              persistence& storage, client_registry& clients, admission_pipeline& admission,
              script_runner& scripts, server_state& state, task reload);

  /// Makes this server a member of a replica group.
  void set_controller(role_controller& controller);
  /// Called at each tick of a member, for the cluster's periodic work.
  std::function<void(instant now)> on_tick;

  /// Call before the data is loaded.
  std::expected<void, error> start();
  /// Call when the data is loaded, before anything changes it.
  std::expected<void, error> on_loaded();
  /// Call when the log's written, synced or committed position advances.
  void on_progress() {
    if (active_)
      propagate_progress();
  }
  /// Waits for replicas to catch up, or transfers leadership, and then calls `on_complete`.
  void prepare_shutdown(task on_complete);
  /// Makes the next `prepare_shutdown` complete immediately.
  bool skips_shutdown_wait = false;

  /// REPLICAOF. Without an address, this server becomes the leader.
  std::expected<void, error> set_leader(const std::optional<node_address>& leader);
  std::expected<void, error> add_replica(client& replica, follow_request request);
  std::expected<void, error> on_ack(const client& replica, const replica_progress& progress);
  void on_leader_busy() {
    if (link_)
      link_->on_leader_busy();
  }
  void wait_for_replicas(const replication_waiters::goal& requested, pending_reply reply,
                         std::optional<instant> timeout);

  // The steps of a role change.

  /// Stops expiry, timers and writes, and unblocks all blocked clients.
  void stop_writing();
  void start_writing();
  void set_leader_link(std::optional<leader_link::target> leader);
  /// Disconnects every client whose `awaited_position` is greater than the committed log position.
  void drop_uncommitted_replies();
  void prepare_data_replacement();

  bool is_leader() const;
  bool is_transferring_leadership() const;
  peer_calls& peers() { return peers_; }
  /// Null unless it follows a leader.
  const leader_link* link() const { return link_.get(); }
  replica_feeds& feeds() { return feeds_; }
  const replication_waiters& waits() const { return waits_; }
  const clock& time() const { return clock_; }

private:
  bool must_wait(const command_spec& spec) override;
  std::expected<void, error> admit(const command_spec& spec) const override;

  void activate();
  void tick();
  void propagate_progress();
  void promote_to_leader();

  const options& settings_;
  event_loop& loop_;
  keyspace_directory& keyspace_;
  channel_actors& channels_;
  queue_actors& queues_;
  persistence& persistence_;
  client_registry& clients_;
  admission_pipeline& admission_;
  server_state& state_;
  system_clock system_clock_;
  /// Timeouts between nodes use the system clock even if the data has another, except in a
  /// simulation.
  const clock& clock_;
  timer_queue timers_{loop_, clock_};
  callback_timer ticker_{[this] { tick(); }};
  replica_feeds feeds_{settings_, loop_, keyspace_, channels_, persistence_, clients_};
  replication_waiters waits_{settings_, keyspace_.timers(), persistence_, feeds_};
  replica_keyspace applier_;
  std::unique_ptr<leader_link> link_;
  role_controller* controller_ = nullptr;
  peer_calls peers_{loop_, clock_, settings_};
  task on_stopped_;
  instant shutdown_deadline_;
  instant next_waiter_check_at_;
  bool active_ = false;
};

} // namespace troupe
