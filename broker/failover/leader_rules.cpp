#include "broker/failover/leader_rules.hpp"

#include <algorithm>

namespace troupe {

leader_rules::leader_rules(const group_settings& settings, epoch_start start, instant now)
    : settings_(settings), state_(std::move(start.state)), first_(start.first),
      commit_barrier_(start.first) {
  for (const node_id& id : state_.in_sync)
    if (id != state_.leader)
      replicas_[id] = {.caught_up_at = start.absent.contains(id) ? instant{} : now,
                       .lease_to_replica = start.inherited_leases};
}

void leader_rules::on_link(const node_id& id, log_position last, instant now) {
  replica_record& replica = replicas_[id];
  // Its earlier acknowledgements are void, since it may have lost its disk. The leases stay valid.
  replica = {.target_position = last,
             .target_set_at = now,
             .caught_up_at = replica.caught_up_at,
             .lease_to_leader = replica.lease_to_leader,
             .lease_to_replica = replica.lease_to_replica,
             .linked = true};
}

void leader_rules::on_ack(const node_id& id, const acknowledgement& ack, log_position last,
                          instant now) {
  replica_record& replica = replicas_.at(id);
  replica.synced = ack.synced;
  replica.stamp = ack.stamp;
  replica.last_ack_at = now;
  replica.lease_to_leader =
      std::max(replica.lease_to_leader, ack.echo + apply_clock_margin(leader_lease));
  if (replica.synced < replica.target_position)
    return;
  replica.joining |=
      !is_member(id) && now - replica.target_set_at <= settings_.get_max_replica_lag() / 2;
  replica.target_position = last;
  replica.caught_up_at = replica.target_set_at = now;
}

void leader_rules::on_state(group_state state) {
  state_ = std::move(state);
  proposal_.reset();
  for (const node_id& id : state_.in_sync)
    if (id != state_.leader)
      replicas_[id].joining = false;
}

void leader_rules::rewrite_state(std::int64_t revision) {
  if (!proposal_) {
    proposal_ = state_;
    ++proposal_->version;
  }
  proposal_->revision = revision;
}

void leader_rules::discount_stall(std::chrono::microseconds duration, instant now) {
  for (auto& [id, replica] : replicas_) {
    replica.caught_up_at = std::min(replica.caught_up_at + duration, now);
    replica.target_set_at = std::min(replica.target_set_at + duration, now);
  }
}

void leader_rules::advance(log_position synced, instant now) {
  if (!proposal_)
    update_in_sync_set(now);
  log_position min_synced = synced;
  lease_until_ = instant::max();
  for (auto& [id, replica] : replicas_) {
    const bool could_lead = is_member(id) || is_proposed(id);
    replica.joining &= !is_lagging(replica, now);
    if (could_lead || replica.joining)
      min_synced = std::min(min_synced, replica.synced);
    if (could_lead)
      lease_until_ = std::min(lease_until_, replica.lease_to_leader);
  }
  if (state_.in_sync.size() < settings_.min_copies)
    lease_until_ = {};
  // Older records are committed only along with the first of the current term.
  else if (min_synced >= commit_barrier_)
    committed_ = std::max(committed_, min_synced);
}

void leader_rules::update_in_sync_set(instant now) {
  // A joining replica's lease must outlast the read leases that were granted without it.
  const auto may_join = [&](const replica_record& replica) {
    return replica.joining && replica.synced >= std::max(committed_, first_) &&
           replica.lease_to_leader >= now + replica_lease;
  };
  const auto may_leave = [&](const replica_record& replica) {
    return is_lagging(replica, now) && now >= replica.lease_to_replica;
  };
  std::size_t healthy_count = 1;
  bool has_addition = false;
  bool has_removal = false;
  for (const auto& [id, replica] : replicas_) {
    healthy_count += (is_member(id) ? !is_lagging(replica, now) : may_join(replica)) ? 1 : 0;
    has_addition |= !is_member(id) && may_join(replica);
    has_removal |= is_member(id) && may_leave(replica);
  }
  // If fewer than `min_copies` members would remain, a lagging one stays: it may be needed as
  // leader.
  has_removal &= healthy_count >= settings_.min_copies;
  if (!has_addition && !has_removal)
    return;
  proposal_ = state_;
  ++proposal_->version;
  for (const auto& [id, replica] : replicas_) {
    if (!is_member(id) && may_join(replica))
      proposal_->in_sync.insert(id);
    else if (has_removal && may_leave(replica))
      proposal_->in_sync.erase(id);
  }
}

heartbeat leader_rules::make_heartbeat(const node_id& id, replica_record& replica, bool serving,
                                       instant now) {
  replica.next_heartbeat_at = now + heartbeat_interval;
  heartbeat next{.stamp = now, .echo = replica.stamp, .serving = serving};
  if (may_serve(now) && is_member(id) && (!proposal_ || is_proposed(id)) &&
      !is_lagging(replica, now) && replica.synced >= committed_) {
    // The read lease expires no later than the leader's own lease, which the next leader waits for.
    next.read_lease = std::min(replica_lease, lease_until_ - replica.last_ack_at);
    replica.lease_to_replica =
        std::max(replica.lease_to_replica, replica.last_ack_at + next.read_lease);
  }
  return next;
}

bool leader_rules::can_be_successor(const node_id& id, instant now) const {
  const auto found = replicas_.find(id);
  return found != replicas_.end() && is_member(id) && found->second.linked &&
         !is_lagging(found->second, now);
}

std::optional<node_id>
leader_rules::find_successor(absl::FunctionRef<std::int64_t(const node_id&)> get_priority,
                             instant now) const {
  const auto rank = [&](const node_id& id) {
    return std::pair{-get_priority(id), replicas_.at(id).last_ack_at};
  };
  std::optional<node_id> best;
  for (const auto& [id, replica] : replicas_)
    if (can_be_successor(id, now) && get_priority(id) != 0 && (!best || rank(id) > rank(*best)))
      best = id;
  return best;
}

} // namespace troupe
