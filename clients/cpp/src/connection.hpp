#pragma once

#include "call_dispatcher.hpp"
#include "call_timer.hpp"
#include "client_state.hpp"
#include "handshake.hpp"
#include "leader_monitor.hpp"
#include "reconnect_backoff.hpp"

namespace troupe::sdk::detail {

/// The state machine of the connection to one server or shard, across reconnects and failovers.
/// Only the I/O thread accesses it.
class connection final : private rpc_channel::listener,
                         private handshake::listener,
                         private leader_monitor::listener {
public:
  /// The owner of a client's connections.
  class pool {
  public:
    virtual ~pool() = default;
    /// Moves the submitted calls to their connections.
    virtual void drain_inbox() = 0;
    /// Calls `flush_calls` on every connection. Each event ends with this.
    virtual void flush_connections() = 0;
    /// Whether the slot map is known but not yet in use.
    virtual bool is_routing_due() const = 0;
    virtual void start_routing() = 0;
    virtual connection& get_slot_connection(slot_number slot) = 0;
    virtual connection& get_topic_connection(const topic& subscribed_topic) = 0;
  };

  /// If `shard` is empty, it adopts the shard of the first node that answers.
  connection(client_state& client, pool& owner, std::string shard);

  const std::string& get_shard() const { return resolver_.get_shard(); }
  bool is_watching() const { return dispatcher_.is_watching(); }
  bool has_calls() const { return !pending_calls_.is_empty() || channel_.has_user_calls(); }

  void enqueue_call(call_ptr new_call) { pending_calls_.push(std::move(new_call)); }
  std::deque<call_ptr> take_pending_calls() { return pending_calls_.take_all(); }
  /// Does nothing if the call belongs to another connection.
  void cancel_call(const call_ptr& target) { dispatcher_.cancel_call(target); }
  /// Cancels the blocking calls, and fails the others at `deadline`.
  void start_close(clock::time_point deadline);
  /// Sends what can be sent, and sets the timer.
  void flush_calls();

private:
  /// While `draining`, it sends no calls and waits for the replies to those in flight.
  enum class state : std::uint8_t { backing_off, connecting, loading, ready, draining };

  void on_open() override { handshake_.start(); }
  void on_reply(const call_ptr& answered_call, value&& result) override;
  void on_push(const std::string& kind, const value& parameters) override;
  void on_channel_error(const std::string& reason, bool is_tls_failure) override;
  void on_event_processed() override;
  void on_node_identified(const std::optional<std::string>& rejection_reason) override;
  void on_readiness_checked(bool is_loading) override;
  void on_handshake_error(const std::string& reason, const value& permanent_error) override;
  void on_leader_checked(const std::optional<std::string>& rejection_reason) override;
  void on_leader_replaced() override;

  void on_timer();
  void on_state_deadline();
  void check_call_timeout();
  void handle_rejection(const call_ptr& rejected_call, const value& error);

  void set_state(state new_state, clock::duration timeout);
  bool is_stable() const;
  void enter_ready_state();
  void enter_loading_state();
  void start_failover(std::string reason, clock::duration drain_timeout);
  void disconnect(const std::string& reason);
  void start_backoff();
  void notify_connection_change(bool is_connected);

  client_state& client_;
  pool& pool_;
  timer timer_;
  rpc_channel channel_;
  leader_resolver resolver_;
  retry_policy retry_policy_;
  pending_call_queue pending_calls_;
  call_dispatcher dispatcher_;
  call_timer call_timer_;
  handshake handshake_;
  leader_monitor leader_monitor_;
  reconnect_backoff backoff_;

  state state_ = state::backing_off;
  /// When the state times out. While `ready` or `loading`, when the node is next checked.
  clock::time_point state_deadline_;
  clock::time_point timer_deadline_ = clock::time_point::max();
  std::optional<clock::time_point> ready_since_;
  std::optional<clock::time_point> close_deadline_;
  /// An error from this round of attempts that a retry would also get, or nil.
  value permanent_error_;
  std::string failover_reason_;
  bool has_connected_ = false;
  bool is_reported_down_ = false;
};

} // namespace troupe::sdk::detail
