#include "broker/failover/group_service.hpp"

#include "broker/replication/replication.hpp"

namespace troupe {

namespace {

bool uses_data(const command_spec& spec) {
  return spec.is(flag::read | flag::write | flag::may_write | flag::needs_data) &&
         (!spec.is(flag::admin) || spec.is(flag::write));
}

} // namespace

error make_leader_change_error() {
  return {errc::cluster_down, "the shard is changing its leader, so the command was not run"};
}

error make_isolated_node_error() {
  return {errc::cluster_down,
          "this node cannot reach etcd or a working leader; retry on another node"};
}

group_service::group_service(const options& server_settings, keyspace_directory& keyspace,
                             client_registry& clients, replication& roles, member_rules& rules,
                             const node_id& self, const group_settings& settings)
    : server_settings_(server_settings), keyspace_(keyspace), clients_(clients),
      replication_(roles), rules_(rules), self_(self), settings_(settings),
      served_at_(roles.time().now()) {}

/// The log that a replica has loaded from disk may hold uncommitted records.
bool group_service::may_read(instant now) const {
  const journal* log = keyspace_.context().log;
  return rules_.may_read(now) && log != nullptr &&
         log->get_quorum_commit_position() == log->committed();
}

bool group_service::may_lead_soon() const {
  return rules_.get_role() != member_rules::role::follower || rules_.state().revision == 0 ||
         rules_.state().leader == self_;
}

/// Commands wait for at most the expected duration of a failover.
bool group_service::has_wait_expired(instant now) const {
  return now - stalls_.get_stall(now) - served_at_ > settings_.timeout + leader_lease;
}

bool group_service::must_wait(const command_spec& spec) const {
  // A partly queued transaction could not be retried on another node, and a published message would
  // miss the subscribers of the next leader.
  if (transfer_)
    return uses_data(spec) || spec.is(flag::begins_transaction | flag::publishes);
  if (!uses_data(spec) || keyspace_.is_loading() || (spec.is(flag::write) && !may_lead_soon()))
    return false;
  const instant now = replication_.time().now();
  if (!may_read(now))
    return !has_wait_expired(now);
  return is_leader() && spec.is(flag::write | flag::may_write) &&
         replication_.feeds().get_backlog().bytes_after(keyspace_.context().log->committed()) >=
             server_settings_.max_backlog_bytes;
}

std::expected<void, error> group_service::check_command(const command_spec& spec) const {
  // The message would reach only this node's subscribers. Cluster mode has `message_bus` for that.
  if (spec.is(flag::publishes) && !is_leader() && !server_settings_.cluster_enabled)
    return make_read_only_error();
  if (!uses_data(spec))
    return {};
  if (spec.is(flag::write) && !is_leader())
    return make_read_only_error();
  if (may_read(replication_.time().now()))
    return {};
  if (is_leader())
    return error{errc::cluster_down,
                 "the leader cannot reach enough of its group, so the command was not run"};
  return error{errc::master_down,
               "this replica is not in sync with a leader, so the command was not run"};
}

void group_service::update() {
  const instant now = replication_.time().now();
  const bool serving = may_read(now);
  served_at_ += stalls_.mark(now);
  if (serving)
    served_at_ = now;
  if (transfer_) {
    if (transfer_->released && rules_.has_leader_contact(now))
      end_transfer(is_leader() ? error{"FAILOVER failed: the replica did not take over"}
                               : std::expected<void, error>{});
    else if (!transfer_->released && !rules_.has_successor())
      end_transfer(error{member_rules::etcd_read_only_message});
    else if (now >= transfer_->deadline)
      end_transfer(error{transfer_->released ? "FAILOVER timed out after this node stepped down"
                                             : "FAILOVER timed out; this node still leads"});
  }
  const bool is_expired = has_wait_expired(now);
  const bool has_just_expired = !std::exchange(was_wait_expired_, is_expired) && is_expired;
  if (has_just_expired && !keyspace_.is_loading())
    replication_.drop_uncommitted_replies();
  if (std::exchange(was_serving_, serving) != serving || has_just_expired)
    clients_.scheduler.on_disk_progress();
  const bool is_isolated = is_expired && rules_.state().revision != 0 &&
                           !rules_.is_state_fresh(now) && !rules_.has_leader_contact(now);
  if (std::exchange(was_isolated_, is_isolated) != is_isolated && is_isolated)
    disconnect_clients();
}

/// The group may have elected another leader, and clients look for it only after an error or a
/// disconnection.
void group_service::disconnect_clients() {
  const error reason = make_isolated_node_error();
  clients_.for_each([&](client& peer) {
    if (peer.is_multiplexed)
      peer.unblock(&reason);
    if (!peer.is_replica && (!peer.is_multiplexed || peer.is_subscribed()))
      peer.close_after_reply();
  });
}

void group_service::close_connections(bool only_blocked, std::uint64_t except) {
  // In cluster mode, MOVED redirects clients.
  const bool should_close = !server_settings_.cluster_enabled;
  clients_.for_each([&](client& peer) {
    // Over RESP3 a subscriber can also send commands, which must go to the new leader.
    const bool is_subscriber_only = peer.is_subscribed() && !peer.uses_resp3();
    if (should_close && !peer.is_multiplexed && !peer.is_replica && !peer.socket.is_sentinel &&
        !is_subscriber_only && peer.id != except && (peer.is_blocked() || !only_blocked))
      peer.close_after_reply();
  });
}

void group_service::stop_writing() {
  close_connections(true, 0);
  replication_.stop_writing();
}

void group_service::on_stopped_leading() {
  replication_.drop_uncommitted_replies();
  stop_writing();
  if (!transfer_)
    return close_connections(false, 0);
  transfer_->released = true;
  transfer_->deadline = replication_.time().now() + settings_.timeout + leader_lease;
}

std::expected<void, error> group_service::transfer_leadership(const std::optional<node_id>& to,
                                                              std::chrono::milliseconds timeout) {
  if (transfer_)
    return error{"FAILOVER already in progress."};
  const instant now = replication_.time().now();
  TRY(rules_.transfer_leadership(to, now));
  transfer_ = {now + timeout};
  stop_writing();
  return {};
}

void group_service::set_transfer_caller(pending_reply caller, std::uint64_t client_id) {
  transfer_->caller = caller;
  transfer_->client_id = client_id;
}

std::expected<void, error> group_service::abort_transfer() {
  if (!transfer_)
    return error{"No failover in progress."};
  if (transfer_->released)
    return error{"FAILOVER ABORT is too late: this node has already stepped down"};
  end_transfer(error{"FAILOVER was aborted; this node still leads"});
  return {};
}

void group_service::end_transfer(const std::expected<void, error>& result) {
  const transfer_state ended = *std::exchange(transfer_, std::nullopt);
  if (ended.caller)
    ended.caller->send(result);
  if (!ended.released) {
    rules_.cancel_transfer();
    replication_.start_writing();
  } else if (!is_leader()) {
    close_connections(false, ended.client_id);
  }
  clients_.scheduler.on_disk_progress();
}

} // namespace troupe
