#pragma once

#include "broker/failover/group_settings.hpp"

#include <absl/functional/function_ref.h>

#include <map>
#include <optional>

namespace troupe {

/// The rules of a leader during one epoch; `member_rules` describes how it is elected.
///
/// The leader commits a record once every member of the in-sync set has synced it, which is why any
/// member can be elected next. It serves only while it holds a lease from every member, which is
/// why no two leaders serve at once. It adds replicas that have caught up to the set, and removes
/// lagging ones, by compare-and-swap in etcd.
///
/// Invariant: commits wait for every node that is in the in-sync set in etcd, or that a proposal in
/// flight could add to it.
/// Invariant: it adds only a node that has all committed records, and removes none whose read lease
/// is still valid.
class leader_rules {
public:
  /// The leader's state at the start of its epoch.
  struct epoch_start {
    group_state state;
    /// The position of its own first record.
    log_position first = 0;
    /// Members that did not reply during the election.
    std::set<node_id> absent;
    /// Read leases from the previous leader may be valid until then.
    instant inherited_leases;
  };

  leader_rules(const group_settings& settings, epoch_start start, instant now);

  void on_link(const node_id& id, log_position last, instant now);
  void on_ack(const node_id& id, const acknowledgement& ack, log_position last, instant now);
  /// A newer state of the same epoch. No proposal made before it can succeed any more.
  void on_state(group_state state);
  /// Commits nothing more until every required node has synced the record at `position`.
  void raise_commit_barrier(log_position position) { commit_barrier_ = position; }
  /// etcd holds an outdated state under `revision`: proposes the current one again.
  void rewrite_state(std::int64_t revision);
  /// This node has not run for `duration`, which does not count as its replicas' lag.
  void discount_stall(std::chrono::microseconds duration, instant now);
  /// Advances the commit position, and proposes changes to the in-sync set.
  void advance(log_position synced, instant now);

  std::uint64_t epoch() const { return state_.epoch; }
  log_position committed() const { return committed_; }
  /// Whether no other node can be the leader, and this one has every acknowledged write.
  bool may_serve(instant now) const { return committed_ >= first_ && now < lease_until_; }
  /// The state to propose to etcd repeatedly, until `on_state`.
  const std::optional<group_state>& proposal() const { return proposal_; }
  /// Whether `id` is a connected member that does not lag.
  bool can_be_successor(const node_id& id, instant now) const;
  /// The best such member whose priority is not 0.
  std::optional<node_id>
  find_successor(absl::FunctionRef<std::int64_t(const node_id&)> get_priority, instant now) const;

  /// Calls `send(id, heartbeat)` for each replica whose heartbeat is due.
  template <class Send>
  void send_heartbeats(bool serving, instant now, const Send& send) {
    const bool has_changed = std::exchange(was_serving_, serving) != serving;
    for (auto& [id, replica] : replicas_)
      if (replica.linked && (has_changed || now >= replica.next_heartbeat_at))
        send(id, make_heartbeat(id, replica, serving, now));
  }

private:
  struct replica_record {
    log_position synced = 0;
    /// The end of the log at `target_set_at`. The replica lags if it does not reach it in time.
    log_position target_position = 0;
    instant target_set_at;
    instant caught_up_at;
    instant stamp;
    instant last_ack_at;
    instant lease_to_leader;
    instant lease_to_replica;
    instant next_heartbeat_at;
    bool linked = false;
    /// It is not a member yet, but commits wait for it so that it can become one.
    bool joining = false;
  };

  bool is_member(const node_id& id) const { return state_.in_sync.contains(id); }
  bool is_proposed(const node_id& id) const { return proposal_ && proposal_->in_sync.contains(id); }
  bool is_lagging(const replica_record& replica, instant now) const {
    return now - replica.caught_up_at > settings_.get_max_replica_lag();
  }
  void update_in_sync_set(instant now);
  heartbeat make_heartbeat(const node_id& id, replica_record& replica, bool serving, instant now);

  const group_settings& settings_;
  group_state state_;
  std::optional<group_state> proposal_;
  const log_position first_;
  log_position commit_barrier_;
  log_position committed_ = 0;
  instant lease_until_;
  std::map<node_id, replica_record> replicas_;
  bool was_serving_ = false;
};

} // namespace troupe
