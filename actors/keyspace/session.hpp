#pragma once

#include "actors/keyspace/actor_state.hpp"
#include "store/base/memory_charge.hpp"
#include "store/command/reply_sink.hpp"

#include <absl/container/flat_hash_map.h>

#include <array>

namespace troupe {

class acl_user;
class channel_state;
class client;
class publication;
struct watch;

/// The approximate memory of a subscription, watch or wait on `name`, including its actor.
inline std::size_t estimate_registration_bytes(std::string_view name) {
  return 384 + name.size();
}

/// The blocked command of a session.
class session_wait {
public:
  virtual ~session_wait() = default;

  memory_charge memory;
};

/// A sender of commands. Before one that has blocked, watched or subscribed is destroyed,
/// `keyspace_directory::remove_session` must be called.
class session {
public:
  session();
  session(const session&) = delete;
  session& operator=(const session&) = delete;
  virtual ~session();

  /// Null unless the session is a network connection.
  virtual client* get_client() { return nullptr; }
  /// Where the reply to a blocked command goes.
  virtual reply_sink& reply() = 0;
  /// Checked just before a blocked command is served, so that a disconnected client takes no item.
  virtual bool is_disconnected() { return false; }
  /// The blocked command has its reply. This must not run commands.
  virtual void on_unblocked() {}
  /// A message for a subscriber. This must not change subscriptions.
  virtual void deliver(const publication& /*message*/) {}
  /// Identifies the session in ACL LOG.
  virtual std::string describe() const { return {}; }

  bool is_blocked() const { return waiting_ != nullptr; }
  std::size_t watched_keys() const { return watches_.size(); }
  std::size_t subscriptions(actor_kind kind) const {
    return subscriptions_[static_cast<std::size_t>(kind)].size();
  }
  bool is_subscribed() const { return subscription_count_ > 0; }
  /// The memory of its subscriptions, its watches and its blocked command.
  std::size_t get_registered_bytes() const;

  /// Its callers share it, so each request gets exactly one reply.
  bool is_multiplexed = false;
  /// Whether the keys that it reads are reported to the directory's `key_listener`.
  bool tracks_reads = false;
  /// Of the connection that it belongs to, or 0.
  std::uint64_t client_id = 0;
  /// Whose permissions it has. Null for the server's own sessions, which may do anything.
  std::shared_ptr<acl_user> user;
  /// The selected database.
  std::uint32_t db = 0;
  /// Its replies so far depend on the log up to here, and must wait until that is committed.
  std::uint64_t awaited_position = 0;

protected:
  /// Copies the state with which the next command of `other` would run.
  void continue_from(const session& other) {
    user = other.user;
    db = other.db;
    tracks_reads = other.tracks_reads;
    client_id = other.client_id;
    awaited_position = other.awaited_position;
  }

private:
  friend class channel_actors;
  friend class key_actors;
  friend class key_watches;
  friend class wait_queues;

  std::unique_ptr<session_wait> waiting_;
  absl::flat_hash_map<const actor_state*, std::unique_ptr<watch>> watches_;
  bool watched_key_changed_ = false;
  /// For each kind of channel, this session's index in each channel's `subscribers`.
  std::array<absl::flat_hash_map<channel_state*, std::size_t>, 3> subscriptions_;
  std::size_t subscription_count_ = 0;
  memory_charge subscription_memory_;
  memory_charge watch_memory_;
};

} // namespace troupe
