#pragma once

#include "actors/keyspace/keyspace_module.hpp"
#include "actors/keyspace/session.hpp"
#include "actors/pubsub/pattern_index.hpp"
#include "store/containers/hash_table.hpp"

#include <optional>

namespace troupe {

class keyspace_directory;

/// A channel, a shard channel or a pattern. Its actor is active exactly while it has subscribers,
/// which are its only state.
class channel_state final : public actor_state {
public:
  using actor_state::actor_state;

  std::vector<session*> subscribers;
  std::optional<glob> pattern;
};

/// Takes published messages to the subscribers of other servers.
class message_relay {
public:
  virtual ~message_relay() = default;
  virtual void relay(std::uint64_t awaited_position, actor_kind kind, std::string_view channel,
                     std::string_view payload) = 0;
};

/// The active channels and patterns.
class channel_actors final : public keyspace_module {
public:
  explicit channel_actors(keyspace_directory& keyspace) : keyspace_(keyspace) {}

  const hash_table<channel_state>& get_active_channels(actor_kind kind) const {
    return active_channels_[slot(kind)];
  }
  channel_state* find(actor_kind kind, std::string_view name) const;

  /// A pattern must be one that `glob::compile` accepts.
  void subscribe(session& subscriber, actor_kind kind, std::string_view name);
  void unsubscribe(session& subscriber, actor_kind kind, std::string_view name);
  std::vector<std::string> subscriptions(const session& subscriber, actor_kind kind) const;

  void remove_session(session& subscriber) override;

  /// False if a message on `channel` would have no receiver.
  bool may_reach(std::string_view channel) const;
  /// Returns the number of deliveries. Patterns match plain channels only. The message is not sent
  /// before the log is committed to `awaited_position`.
  std::size_t publish(std::uint64_t awaited_position, actor_kind kind, std::string_view channel,
                      std::string_view payload);

  /// Gets every message, unless it is null.
  message_relay* relay = nullptr;
  /// In a cluster, gets what clients PUBLISH.
  message_relay* bus = nullptr;
  /// Another server has a subscriber that may match the events that this server publishes.
  bool relays_events = false;

private:
  static std::size_t slot(actor_kind kind) { return static_cast<std::size_t>(kind); }

  channel_state& activate(actor_kind kind, std::string_view name);

  keyspace_directory& keyspace_;
  std::array<hash_table<channel_state>, 3> active_channels_;
  pattern_index<channel_state*> patterns_;
  std::uint64_t last_serial_ = 0;
};

} // namespace troupe
