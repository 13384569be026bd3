#pragma once

#include "broker/net/outbound_socket.hpp"
#include "broker/replication/replica_keyspace.hpp"
#include "broker/replication/stall_detector.hpp"
#include "store/disk/scheduler.hpp"

namespace troupe {

/// A replica's connection to its leader, which reconnects after any failure.
///
/// Invariant: the replica's data is unchanged, in memory and on disk, until a snapshot that
/// replaces it is complete and synced.
class leader_link {
public:
  enum class stage : std::uint8_t { waiting, connecting, receiving, loading, streaming };

  struct target {
    node_address address;
    std::optional<membership> member;
    /// An operator has configured this leader, so its data may replace any other.
    bool may_replace = false;
    /// Receives each heartbeat of a group's leader, with its payload. It must not destroy the link.
    std::function<void(const heartbeat&, std::string_view)> on_heartbeat;
  };

  leader_link(const options& settings, event_loop& loop, const clock& time,
              keyspace_directory& keyspace, const channel_actors& channels, persistence& storage,
              replica_keyspace& applier, client_scheduler& scheduler, server_state& state,
              target leader);
  ~leader_link();

  void tick();
  /// Call when the log has advanced or the data has been loaded.
  void on_progress();
  /// The leader is alive, although it sends nothing on this link.
  void on_leader_busy() { last_received_at_ = clock_.now(); }

  /// Subscribes to the leader's server-generated events, such as queue events. Returns whether a
  /// new subscription must wait for the leader's confirmation in order to miss none.
  bool request_events();

  const target& leader() const { return leader_; }
  stage get_stage() const { return stage_; }
  instant last_received_at() const { return last_received_at_; }
  instant down_since() const { return down_since_; }
  log_position leader_position() const { return leader_position_; }
  std::uint64_t snapshot_bytes() const { return snapshot_bytes_; }
  std::uint64_t received_bytes() const { return received_bytes_; }
  /// The last link error; empty once the link is streaming again.
  const std::string& last_error() const { return last_error_; }

private:
  std::expected<void, error> connect();
  void disconnect(const error& reason);
  void discard_snapshot();
  void resume_if_ready();
  void process_frames();
  bool can_process_frames() const;
  std::expected<void, error> handle_frame(const frame& next);
  std::expected<void, error> apply_batch(const frame& batch);
  void begin_snapshot(const frame& begin);
  std::expected<void, error> write_snapshot_part(std::string_view part);
  scheduler::completion make_write_completion(std::size_t bytes, bool is_last);
  void begin_streaming();
  void limit_commits();
  bool needs_events() const;
  void apply_clock(const frame& clock_frame);
  void acknowledge(bool force);

  const options& settings_;
  event_loop& loop_;
  const clock& clock_;
  keyspace_directory& keyspace_;
  const channel_actors& channels_;
  persistence& persistence_;
  replica_keyspace& applier_;
  client_scheduler& scheduler_;
  server_state& state_;
  target leader_;
  guarded_task resume_task_{loop_.guard(), [this] { resume_if_ready(); }};
  std::optional<outbound_socket> socket_;
  stage stage_ = stage::waiting;
  instant retry_at_;
  instant last_received_at_;
  instant down_since_;
  stall_detector stalls_;
  replica_progress last_ack_;
  /// The stamps of the first acknowledgement that requested events, and of the last confirmed one.
  instant events_requested_at_;
  instant confirmed_stamp_;
  instant last_subscription_at_;
  bool delays_subscribers_ = false;
  log_position leader_position_ = 0;
  log_position leader_commit_ = 0;
  /// Reset when the snapshot is discarded, so that late disk completions are ignored.
  std::shared_ptr<void> snapshot_lifetime_;
  std::shared_ptr<snapshot_file> snapshot_;
  std::uint64_t snapshot_bytes_ = 0;
  std::uint64_t received_bytes_ = 0;
  std::size_t unwritten_bytes_ = 0;
  bool snapshot_ended_ = false;
  bool has_leader_time_ = false;
  bool paused_ = false;
  std::string last_error_;
};

} // namespace troupe
