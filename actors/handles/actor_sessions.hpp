#pragma once

#include "actors/keyspace/keyspace_module.hpp"
#include "actors/keyspace/session.hpp"
#include "actors/runtime/timer_queue.hpp"
#include "store/command/reply_value.hpp"

#include <functional>
#include <list>
#include <map>
#include <span>

namespace troupe {

class channel_actors;
class keyspace_directory;

/// The sessions of actors in this process, which send commands and subscribe by CAF message.
class actor_sessions final : public keyspace_module {
public:
  struct requester {
    /// Called once the log is committed to the position that the reply depends on.
    std::move_only_function<void(reply_value)> respond;
    std::move_only_function<bool() const> has_ended;
  };
  using listener = std::function<void(std::string channel, std::string payload)>;

  actor_sessions(keyspace_directory& keyspace, channel_actors& channels)
      : keyspace_(keyspace), channels_(channels) {}
  ~actor_sessions() override;

  /// Runs a command that was sent to the directory or, if there is one, to `receiver`'s actor.
  void run(std::uint32_t db, const actor_state* receiver, std::span<const std::string> args,
           requester sender);

  /// Schedules the commands that arrived while the directory was paused.
  void on_resumed() override;

  /// Returns whether this is the actor's only subscription.
  bool subscribe(std::uint64_t actor_id, std::string_view channel, listener&& on_message);
  void unsubscribe(std::uint64_t actor_id, std::string_view channel);
  /// Ends all of an actor's subscriptions.
  void remove_subscriber(std::uint64_t actor_id);

private:
  class request final : public session {
  public:
    request(actor_sessions& owner, requester sender) : owner_(owner), sender_(std::move(sender)) {}

    reply_sink& reply() override { return builder_; }
    bool is_disconnected() override;
    void on_unblocked() override;
    /// Sends the reply, and destroys this request.
    void finish();
    requester release_requester() { return std::move(sender_); }

    std::list<request>::iterator position;
    bool is_running = true;

  private:
    actor_sessions& owner_;
    requester sender_;
    reply_builder builder_;
  };

  class subscriber final : public session {
  public:
    subscriber(keyspace_directory& keyspace, listener on_message)
        : keyspace_(keyspace), on_message_(std::move(on_message)) {}

    reply_sink& reply() override { return unused_reply_; }
    void deliver(const publication& message) override;

  private:
    keyspace_directory& keyspace_;
    listener on_message_;
    reply_builder unused_reply_;
  };

  void run_deferred();

  struct deferred_command {
    std::uint32_t db;
    std::vector<std::string> args;
    requester sender;
  };

  keyspace_directory& keyspace_;
  channel_actors& channels_;
  std::list<request> requests_;
  std::vector<deferred_command> deferred_;
  callback_timer deferred_timer_{[this] { run_deferred(); }};
  std::map<std::uint64_t, subscriber> subscribers_;
};

} // namespace troupe
