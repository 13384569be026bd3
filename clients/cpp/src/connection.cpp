#include "connection.hpp"

#include "call_errors.hpp"

#include <algorithm>
#include <format>

namespace troupe::sdk::detail {
namespace {

using namespace std::chrono_literals;

constexpr clock::duration loading_poll_interval = 50ms;
constexpr clock::duration leader_check_interval = 1s;
constexpr clock::duration default_drain_timeout = 10s;
constexpr clock::duration unresponsive_drain_timeout = 1s;
/// A socket that rejects calls sooner than this counts as one more failed attempt.
constexpr clock::duration min_stable_uptime = 5s;

} // namespace

connection::connection(client_state& client, pool& owner, std::string shard)
    : client_(client), pool_(owner), timer_(client.loop, [this] { on_timer(); }),
      channel_(client.transports, *this),
      resolver_(client.options, client.cluster, std::move(shard)),
      retry_policy_(client.options, client.commands, client.cluster, resolver_),
      pending_calls_(resolver_), dispatcher_(client.options.connection_wait, client.commands,
                                             retry_policy_, pending_calls_, channel_),
      call_timer_(client.options.call_timeout, client.commands),
      handshake_(client.session, client.commands, resolver_, retry_policy_, channel_, *this),
      leader_monitor_(client.transports, client.session, channel_, resolver_, *this) {}

void connection::start_close(clock::time_point deadline) {
  close_deadline_ = deadline;
  dispatcher_.cancel_all_calls();
}

void connection::flush_calls() {
  if (state_ == state::ready)
    dispatcher_.send_pending_calls();
  else if (state_ == state::draining && !channel_.has_user_calls())
    disconnect(failover_reason_);
  channel_.flush();

  const bool is_server_down =
      state_ == state::backing_off && is_reported_down_ && !client_.cluster.has_group();
  if (close_deadline_ && (is_server_down || clock::now() >= *close_deadline_)) {
    resolver_.record_error("the client was closed");
    dispatcher_.handle_lost_calls(channel_.close());
    return pending_calls_.fail_all_calls(pending_calls_.make_unreachable_error());
  }

  if (channel_.has_calls())
    call_timer_.schedule_tick();
  const auto deadline =
      std::min({state_deadline_, call_timer_.get_next_tick(), pending_calls_.get_next_deadline(),
                close_deadline_.value_or(clock::time_point::max())});
  if (deadline < timer_deadline_)
    timer_.start(timer_deadline_ = deadline);
}

void connection::on_reply(const call_ptr& answered_call, value&& result) {
  if (result.is_error() && retry_policy_.should_retry_rejection(*answered_call))
    return handle_rejection(answered_call, result);
  if (state_ == state::draining && retry_policy_.check_drained_reply(*answered_call, result)) {
    --answered_call->send_count;
    return dispatcher_.requeue_call(answered_call, is_stable());
  }
  if (!result.is_error()) {
    if (client_.session.record_success(answered_call->request))
      retry_policy_.record_session_change(*answered_call);
    handshake_.ensure_command_properties();
  }
  answered_call->complete(std::move(result));
}

void connection::handle_rejection(const call_ptr& rejected_call, const value& error) {
  dispatcher_.record_rejection(*rejected_call);
  if (rejected_call->is_cancelled)
    return pending_calls_.fail_call(*rejected_call, make_cancelled_error());
  if (const auto slot =
          error.error_code() == "MOVED" ? parse_moved_slot(error.error_message()) : std::nullopt) {
    if (connection& slot_owner = pool_.get_slot_connection(*slot); &slot_owner != this) {
      if (rejected_call->is_guarded)
        return rejected_call->complete(make_cross_shard_watch_error());
      return rejected_call->get_target_shard() != nullptr ? rejected_call->complete(value{error})
                                                          : slot_owner.enqueue_call(rejected_call);
    }
  }
  retry_policy_.record_rejection(*rejected_call, error);
  dispatcher_.requeue_call(rejected_call, is_stable());
  if (rejected_call->rejection_code != "LOADING" || resolver_.has_alternatives())
    start_failover(format_error(error), default_drain_timeout);
  else if (state_ == state::ready)
    enter_loading_state();
}

void connection::on_push(const std::string& kind, const value& parameters) {
  if (!client_.subscriptions.deliver_message(kind, parameters) && client_.options.on_push)
    client_.options.on_push(kind, parameters);
}

void connection::on_channel_error(const std::string& reason, bool is_tls_failure) {
  if (is_tls_failure && state_ == state::connecting) {
    resolver_.record_error(reason);
    permanent_error_ = pending_calls_.make_unreachable_error("TLS");
  }
  disconnect(reason);
}

void connection::on_event_processed() {
  pool_.drain_inbox();
  pool_.flush_connections();
}

void connection::on_node_identified(const std::optional<std::string>& rejection_reason) {
  // Any node's slot map suffices, so a home shard without a leader delays no other shard.
  if (pool_.is_routing_due())
    pool_.start_routing();
  if (rejection_reason)
    return disconnect(*rejection_reason);
  for (const auto& [subscribed_topic, queues] : client_.subscriptions.get_topics())
    if (&pool_.get_topic_connection(subscribed_topic) == this)
      handshake_.restore_subscription(subscribed_topic, queues);
  // A direct connection must also reach a node that serves no data.
  client_.options.direct ? enter_ready_state() : handshake_.check_readiness();
}

void connection::on_readiness_checked(bool is_loading) {
  if (state_ != state::draining)
    is_loading ? enter_loading_state() : enter_ready_state();
}

void connection::on_handshake_error(const std::string& reason, const value& permanent_error) {
  if (permanent_error.is_error())
    permanent_error_ = permanent_error;
  disconnect(reason);
}

void connection::on_leader_checked(const std::optional<std::string>& rejection_reason) {
  if (rejection_reason || pool_.is_routing_due())
    start_failover(rejection_reason.value_or("the slots have been assigned"),
                   default_drain_timeout);
}

void connection::on_leader_replaced() {
  start_failover("the node is unresponsive, and a peer reports a new leader",
                 unresponsive_drain_timeout);
  pool_.flush_connections();
}

void connection::on_timer() {
  const auto now = clock::now();
  timer_deadline_ = clock::time_point::max();
  pending_calls_.fail_expired_calls(now);
  if (now >= call_timer_.get_next_tick())
    check_call_timeout();
  if (now >= state_deadline_)
    on_state_deadline();
  pool_.flush_connections();
}

void connection::on_state_deadline() {
  state_deadline_ = clock::time_point::max();
  const auto handshake_timeout = backoff_.get_handshake_timeout(resolver_.has_alternatives());
  switch (state_) {
  case state::backing_off:
    set_state(state::connecting, handshake_timeout);
    channel_.open(resolver_.select_next_node());
    break;
  case state::connecting:
    disconnect(!channel_.has_calls() || channel_.has_received_bytes() ||
                       resolver_.has_alternatives()
                   ? "the handshake timed out"
                   : "the handshake timed out with no data received: is it Redis, or a TLS port?");
    break;
  case state::loading:
    handshake_.check_readiness();
    break;
  case state::ready:
    if (resolver_.needs_monitoring()) {
      set_state(state::ready, leader_check_interval);
      leader_monitor_.check_leader();
    }
    break;
  case state::draining:
    disconnect(failover_reason_);
  }
}

void connection::check_call_timeout() {
  // The handshake has its own timeout.
  const auto calls = state_ == state::connecting ? std::vector<call_ptr>{} : channel_.get_calls();
  const auto [expired_calls, needs_ping] = call_timer_.run_tick(
      calls, channel_.get_acknowledged_bytes(), channel_.take_min_answered_offset());
  if (needs_ping)
    channel_.send_internal_command({"PING"}, ignore_result);
  // The expired calls fail. The others are handled as after any lost connection.
  for (const call_ptr& expired_call : expired_calls)
    expired_call->retry_mode = idempotence::non_retryable;
  if (!expired_calls.empty())
    disconnect(std::format("no reply within the call timeout of {} ms",
                           client_.options.call_timeout.count()));
}

void connection::set_state(state new_state, clock::duration timeout) {
  state_ = new_state;
  state_deadline_ = clock::now() + timeout;
}

bool connection::is_stable() const {
  return ready_since_ && clock::now() - *ready_since_ >= min_stable_uptime;
}

void connection::enter_ready_state() {
  set_state(state::ready, leader_check_interval);
  ready_since_ = clock::now();
  retry_policy_.clear_rejections();
  permanent_error_ = {};
  has_connected_ = true;
  notify_connection_change(true);
}

void connection::enter_loading_state() {
  set_state(state::loading, loading_poll_interval);
  resolver_.record_error("LOADING the server is loading its data");
}

void connection::start_failover(std::string reason, clock::duration drain_timeout) {
  if (state_ != state::ready && state_ != state::loading)
    return;
  set_state(state::draining, drain_timeout);
  failover_reason_ = std::move(reason);
  dispatcher_.abort_blocking_calls();
}

void connection::disconnect(const std::string& reason) {
  if (ready_since_ && (state_ != state::draining || is_stable())) {
    backoff_.reset();
    resolver_.clear_errors();
  }
  ready_since_.reset();
  resolver_.record_error(reason);
  leader_monitor_.reset();
  dispatcher_.handle_lost_calls(channel_.close());
  if (state_ == state::connecting && !resolver_.is_round_complete())
    set_state(state::backing_off, {});
  else
    start_backoff();
}

void connection::start_backoff() {
  set_state(state::backing_off, backoff_.get_next_delay(resolver_.has_alternatives()));
  resolver_.start_round();
  const value error = std::exchange(permanent_error_, {});
  // `fail_fast` does not apply once a group has answered, since that is electing a leader.
  if (error.is_error() ||
      (client_.options.fail_fast && !has_connected_ && !client_.cluster.has_group())) {
    pool_.drain_inbox();
    pending_calls_.fail_all_calls(error.is_error() ? error
                                                   : pending_calls_.make_unreachable_error());
  }
  notify_connection_change(false);
}

void connection::notify_connection_change(bool is_connected) {
  const auto& callback = client_.options.on_connection;
  if (std::exchange(is_reported_down_, !is_connected) == is_connected && callback)
    callback(is_connected, is_connected ? std::string{} : resolver_.format_errors());
}

} // namespace troupe::sdk::detail
