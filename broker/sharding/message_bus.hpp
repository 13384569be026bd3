#pragma once

#include "actors/keyspace/commit_waiters.hpp"
#include "actors/pubsub/channel_actors.hpp"
#include "broker/replication/peer_link.hpp"
#include "broker/sharding/cluster_registry.hpp"

namespace troupe {

class replica_group;

/// Forwards messages that clients PUBLISH on this node to the other nodes, as REPL.PUBLISH.
///
/// Invariant: a node receives a message at most once, directly from the publishing node. It is
/// never resent or forwarded; a leader's own replicas receive it on their replication link instead.
/// Invariant: messages are sent in order, once the publisher's earlier writes are committed.
class message_bus final : private message_relay {
public:
  /// Messages are dropped for a node that has this many unacknowledged bytes, and for all nodes
  /// while this many bytes wait for a commit.
  static constexpr std::size_t max_buffered_bytes = std::size_t{32} << 20;

  message_bus(const options& settings, commit_waiters& commits, channel_actors& channels,
              event_loop& loop, const clock& time, const cluster_registry& registry,
              const replica_group& group);
  ~message_bus() override;

  void tick();

  /// A message counts once for each node.
  struct {
    std::uint64_t sent = 0;
    std::uint64_t received = 0;
    std::uint64_t dropped = 0;
  } counts;

private:
  struct batch {
    /// Channels and payloads as RESP's bulk strings.
    std::string args;
    std::size_t messages = 0;
    std::uint64_t awaited_position = 0;
    bool for_own_shard = false;
  };

  void relay(std::uint64_t awaited_position, actor_kind kind, std::string_view channel,
             std::string_view payload) override;
  void await_commits();
  void send(const batch& ready);
  void record_dropped(std::size_t messages, std::string_view reason);

  const options& settings_;
  commit_waiters& commits_;
  channel_actors& channels_;
  event_loop& loop_;
  const clock& clock_;
  const cluster_registry& registry_;
  const replica_group& group_;
  std::vector<batch> open_batches_; // Published in this loop iteration.
  /// The size of the unsent batches. It is shared because those that wait for a commit may outlive
  /// the bus.
  std::shared_ptr<std::size_t> buffered_bytes_ = std::make_shared<std::size_t>();
  std::map<std::string, peer_link> links_; // By address.
  instant next_warning_at_;
};

} // namespace troupe
