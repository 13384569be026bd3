#pragma once

#include "broker/failover/leader_rules.hpp"
#include "broker/replication/stall_detector.hpp"
#include "store/base/error.hpp"

#include <vector>

namespace troupe {

/// The state machine of one replica group member: follower, candidate or leader. It does no I/O
/// itself. docs/replication-protocol.md has the safety argument.
///
/// A leader is elected as follows:
/// 1. A follower in the in-sync set receives no heartbeat from a serving leader for the failover
///    timeout.
/// 2. It probes the other nodes, and `should_campaign` (election.hpp) tells it whether it is the
///    best candidate.
/// 3. The candidate waits until the lease that it granted to the old leader has expired, and stores
///    a promise of a new, higher epoch on disk.
/// 4. It writes that epoch and its id to etcd by compare-and-swap. If that succeeds it is the
///    leader, and `leader_rules` applies. The other nodes read the new state and follow it.
///
/// In a leadership transfer the old leader steps down and names the candidate, which skips steps 1
/// and 2 and the wait for the lease.
///
/// Invariant: it follows or claims an epoch only once its promise of that epoch is on disk.
/// Invariant: it claims an epoch only once every lease that it has granted has expired.
class member_rules {
public:
  /// The side effects of the rules. No method calls back into the rules before it returns.
  class node {
  public:
    virtual ~node() = default;

    virtual log_summary get_log_summary() = 0;
    /// Completes with `on_promised`.
    virtual void store_promise(std::uint64_t epoch) = 0;
    /// Writes `next` to etcd if `next.revision` is still current. The request may be lost or
    /// delayed.
    virtual void propose_state(const group_state& next) = 0;
    /// Requests the other nodes' reports, and returns the probed nodes.
    virtual std::set<node_id> start_probe_round(std::uint64_t round) = 0;
    /// Closes any link to a leader, and then maintains one to `leader`, if it is set.
    virtual void follow_leader(const std::optional<node_id>& leader, std::uint64_t epoch) = 0;
    /// Logs a term for `state`, and returns the position of that record.
    virtual log_position begin_term(const group_state& state) = 0;
    virtual void start_leading() = 0;
    /// Completes with `on_write_check`.
    virtual void request_write_check() = 0;
    virtual std::int64_t get_priority(const node_id& member) = 0;
    /// Closes the links to its replicas after flushing their output.
    virtual void stop_leading() = 0;
    virtual void commit(log_position position) = 0;
    virtual void send_heartbeat(const node_id& replica, const heartbeat& next) = 0;
  };

  enum class role : std::uint8_t { follower, candidate, leader };

  /// A state read from etcd counts as fresh for this long.
  static constexpr std::chrono::milliseconds state_lifetime{1500};
  static constexpr std::string_view etcd_read_only_message =
      "FAILOVER needs etcd, which does not accept writes; this node still leads";

  member_rules(node& effects, const group_settings& settings, node_id self, std::uint64_t promised,
               instant now);

  /// States must arrive in the order in which etcd returned them.
  void on_state(const group_state& state, instant now);
  /// `is_writable` is false if etcd rejects writes, as under its NOSPACE alarm.
  void on_write_check(bool is_writable);
  void on_promised(std::uint64_t epoch) { stored_promise_ = epoch; }
  /// `report` is empty if the probe failed.
  void on_report(std::uint64_t round, const node_id& from,
                 const std::optional<node_report>& report);
  void on_heartbeat(const heartbeat& message, instant now);
  /// `leader` is alive, but running a long command. Returns whether this node follows it. That
  /// grants no lease: it only postpones an election.
  bool on_leader_busy(const node_id& leader, std::uint64_t epoch, instant now);
  /// Whether this node leads the epoch that a replica has promised.
  bool accepts_replica(std::uint64_t epoch);
  void on_link(const node_id& replica, instant now);
  void on_ack(const node_id& replica, const acknowledgement& ack, instant now);
  /// Applies the events above, and any expired timeouts.
  void advance(instant now);

  /// Transfers leadership once all records are committed. The caller must stop further writes.
  std::expected<void, error> transfer_leadership(const std::optional<node_id>& to, instant now);
  void cancel_transfer() { successor_.reset(); }
  bool has_successor() const { return successor_.has_value(); }
  /// The member to which this leader should transfer leadership, because its disk is full or its
  /// priority is 0.
  std::optional<node_id> take_better_leader() { return std::exchange(better_leader_, {}); }
  /// Restarts the group from this node's data alone, which may lose acknowledged writes.
  std::expected<void, error> force_takeover(instant now);

  role get_role() const { return role_; }
  /// Whether a lease guarantees that this node's data has all acknowledged writes.
  bool may_read(instant now) const {
    return leader_rules_ ? leader_rules_->may_serve(now) : now < read_lease_until_;
  }
  bool has_leader_contact(instant now) const;
  bool is_state_fresh(instant now) const { return now - state_read_at_ < state_lifetime; }
  bool is_etcd_writable() const { return is_etcd_writable_; }
  /// Whether etcd holds an older state than this node, or one that it has probed, knows.
  bool is_etcd_outdated() const { return has_read_older_state_ || has_probed_later_state_; }
  /// The newest state read from etcd.
  const group_state& state() const { return state_; }
  node_report make_report(instant now) const;

private:
  struct probe_round {
    instant ends_at;
    std::set<node_id> pending_nodes;
    std::vector<node_report> reports;
  };
  struct candidacy {
    std::uint64_t epoch = 0;
    std::set<node_id> absent;
    /// The old leader released its lease early, so its read leases may still be valid.
    bool is_transfer = false;
    bool is_sole_member = false;
    bool is_forced = false;
  };

  void advance_follower(instant now);
  void discount_stall(std::chrono::microseconds duration, instant now);
  /// Starts a round of probes if none is running, and returns its reports once it has ended.
  std::optional<std::vector<node_report>> collect_reports(instant now);
  void consider_election(instant now);
  void find_better_leader(const log_summary& log, instant now);
  void start_election(candidacy next_candidacy);
  void advance_candidate(instant now);
  void begin_leading(instant now);
  void advance_leader(const log_summary& log, instant now);
  void step_down(instant now, instant election_deadline);
  void stop_following();
  void promise_epoch(std::uint64_t epoch);
  bool is_disk_healthy(instant now) const { return now - last_disk_progress_ < settings_.timeout; }

  node& node_;
  const group_settings& settings_;
  const node_id self_;
  role role_ = role::follower;
  group_state state_;
  instant state_read_at_;
  std::uint64_t stored_promise_;
  std::uint64_t requested_promise_;
  std::uint64_t highest_promise_seen_ = 0;
  bool is_following_ = false;
  bool is_log_verified_ = false;
  bool is_etcd_writable_ = true;
  bool awaits_write_check_ = false;
  bool has_read_older_state_ = false;
  bool has_probed_later_state_ = false;
  bool is_election_requested_ = false;
  instant granted_lease_until_;
  instant read_lease_until_;
  instant last_leader_contact_;
  instant election_deadline_;
  instant last_disk_progress_;
  log_position last_synced_ = 0;
  std::uint64_t round_number_ = 0;
  std::optional<probe_round> round_;
  candidacy candidacy_;
  std::optional<leader_rules> leader_rules_;
  std::optional<node_id> successor_;
  std::optional<node_id> better_leader_;
  instant next_leader_search_;
  stall_detector stalls_;
};

} // namespace troupe
