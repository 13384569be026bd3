#pragma once

#include "actors/pubsub/channel_actors.hpp"
#include "broker/replication/replica_feed.hpp"

#include <map>

namespace troupe {

class event_loop;

/// Publishes a message only to this node's subscribers.
void publish_locally(channel_actors& channels, std::string_view channel, std::string_view payload);

/// The feeds of this server's replicas, and the backlog that they share.
class replica_feeds final : private message_relay {
public:
  /// Without a log on disk, the backlog may grow to this size for a replica that still needs it.
  static constexpr std::uint64_t max_backlog_without_log = std::uint64_t{256} << 20;

  using feed_map = std::map<std::uint64_t, std::shared_ptr<replica_feed>>;

  replica_feeds(const options& settings, event_loop& loop, keyspace_directory& keyspace,
                channel_actors& channels, persistence& storage, client_registry& clients)
      : settings_(settings), loop_(loop), keyspace_(keyspace), channels_(channels),
        persistence_(storage), clients_(clients) {}
  ~replica_feeds() override;

  /// Starts adding batches to the backlog.
  void enable_backlog();
  /// Fails if the replica would lose data that it should keep, or could not load this server's.
  std::expected<void, error> check_request(const follow_request& request) const;
  void attach(client& replica, follow_request request, instant now);

  replica_feed* find(std::uint64_t client_id) const;
  replica_feed* find_member(const node_id& id) const;
  /// By client id. Some feeds may be disconnected.
  const feed_map& all() const { return feeds_; }
  /// Counts the replicas that have applied `position`, or with `synced` have it on disk.
  std::size_t count_replicas_at(log_position position, bool synced) const;
  const backlog& get_backlog() const { return backlog_; }

  void flush();
  /// Sends heartbeats to replicas outside the group, and removes disconnected or timed-out feeds.
  void tick(instant now);
  void on_ack(replica_feed& feed, const replica_progress& progress, instant now);
  void close_members();
  /// Call before this server's data is replaced.
  void close_all();

private:
  void relay(log_position awaited, actor_kind kind, std::string_view channel,
             std::string_view payload) override;
  void flush_messages();
  void on_batch(const log_batch& batch);
  void send_clock(replica_feed& feed) const;
  void update_relay();
  bool shares_history(const follow_request& request) const;
  /// Why a snapshot would destroy acknowledged writes on the replica, if it would.
  std::optional<std::string_view> find_data_conflict(const follow_request& request) const;
  log_position get_sent_position() const;

  const options& settings_;
  event_loop& loop_;
  keyspace_directory& keyspace_;
  channel_actors& channels_;
  persistence& persistence_;
  client_registry& clients_;
  backlog backlog_;
  feed_map feeds_;
  output_buffer messages_; // Published in this loop iteration.
  log_position messages_position_ = 0;
  instant next_heartbeat_at_;
};

} // namespace troupe
