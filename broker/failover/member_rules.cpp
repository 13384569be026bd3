#include "broker/failover/member_rules.hpp"

#include "broker/failover/election.hpp"
#include "store/effects/term_history.hpp"

namespace troupe {

using namespace std::chrono_literals;

namespace {

constexpr auto probe_timeout = 400ms;
constexpr auto probe_interval = 200ms;
/// The time that nodes which start together have to discover each other.
constexpr auto bootstrap_delay = 500ms;
constexpr auto leader_search_interval = 1s;
/// Bounds how often leadership moves between nodes whose disks are all nearly full.
constexpr auto leader_search_backoff = 10s;

} // namespace

// Leases granted before a restart are unknown, so this assumes the longest possible one.
member_rules::member_rules(node& effects, const group_settings& settings, node_id self,
                           std::uint64_t promised, instant now)
    : node_(effects), settings_(settings), self_(std::move(self)), stored_promise_(promised),
      requested_promise_(promised), granted_lease_until_(promised > 0 ? now + leader_lease : now),
      election_deadline_(now + bootstrap_delay), last_disk_progress_(now) {}

void member_rules::on_state(const group_state& state, instant now) {
  state_read_at_ = now;
  has_read_older_state_ = state.revision != 0 && state.version < state_.version;
  if (has_read_older_state_) {
    state_.revision = state.revision;
    // While its lease is valid no other node can lead, so its own state is authoritative.
    if (leader_rules_ && leader_rules_->may_serve(now))
      leader_rules_->rewrite_state(state.revision);
    if (role_ == role::candidate && !candidacy_.is_forced)
      role_ = role::follower;
    return;
  }
  if (state.revision == state_.revision && state.epoch == state_.epoch &&
      state.version == state_.version)
    return;
  // After etcd was restored, another leader may have claimed the same epoch.
  const bool new_epoch = state.epoch != state_.epoch || state.leader != state_.leader;
  const bool has_lost_member = !std::ranges::includes(state.in_sync, state_.in_sync);
  state_ = state;
  round_.reset();
  has_probed_later_state_ = false;
  if (role_ == role::leader) {
    if (!new_epoch && state.leader == self_) {
      // Any node that has a write which the removed member lacks then also has a record of the
      // removal.
      if (has_lost_member)
        leader_rules_->raise_commit_barrier(node_.begin_term(state));
      return leader_rules_->on_state(state);
    }
    step_down(now, now);
  } else if (role_ == role::candidate) {
    if (state.leader == self_ && state.epoch == candidacy_.epoch)
      return begin_leading(now);
    if (new_epoch || (!candidacy_.is_sole_member && !state.in_sync.contains(self_)))
      role_ = role::follower;
  }
  if (new_epoch) {
    stop_following();
    election_deadline_ = state.leader == self_ ? now : now + settings_.timeout;
  }
}

void member_rules::on_write_check(bool is_writable) {
  is_etcd_writable_ = is_writable;
  awaits_write_check_ = false;
  if (!is_writable)
    successor_.reset();
}

void member_rules::on_report(std::uint64_t round, const node_id& from,
                             const std::optional<node_report>& report) {
  if (round_ && round == round_number_ && round_->pending_nodes.erase(from) > 0 && report &&
      report->id == from)
    round_->reports.push_back(*report);
}

void member_rules::on_heartbeat(const heartbeat& message, instant now) {
  granted_lease_until_ = std::max(granted_lease_until_, now + leader_lease);
  is_election_requested_ |= message.starts_election;
  if (message.serving) {
    last_leader_contact_ = now;
    election_deadline_ = now + settings_.timeout;
  }
  if (message.read_lease > 0us) {
    read_lease_until_ = message.echo + apply_clock_margin(message.read_lease);
    is_log_verified_ = true;
  }
}

bool member_rules::on_leader_busy(const node_id& leader, std::uint64_t epoch, instant now) {
  if (!is_following_ || leader != state_.leader || epoch != state_.epoch)
    return false;
  last_leader_contact_ = now;
  election_deadline_ = now + settings_.timeout;
  return true;
}

bool member_rules::accepts_replica(std::uint64_t epoch) {
  highest_promise_seen_ = std::max(highest_promise_seen_, epoch);
  return leader_rules_ && leader_rules_->epoch() == epoch;
}

void member_rules::on_link(const node_id& replica, instant now) {
  leader_rules_->on_link(replica, node_.get_log_summary().last, now);
}

void member_rules::on_ack(const node_id& replica, const acknowledgement& ack, instant now) {
  leader_rules_->on_ack(replica, ack, node_.get_log_summary().last, now);
}

void member_rules::discount_stall(std::chrono::microseconds duration, instant now) {
  election_deadline_ = std::min(election_deadline_ + duration, now + settings_.timeout);
  last_disk_progress_ = std::min(last_disk_progress_ + duration, now);
  if (leader_rules_)
    leader_rules_->discount_stall(duration, now);
}

void member_rules::advance(instant now) {
  if (const auto stall = stalls_.mark(now); stall > 0us)
    discount_stall(stall, now);
  const log_summary log = node_.get_log_summary();
  if (std::exchange(last_synced_, log.synced) != log.synced || log.synced >= log.last)
    last_disk_progress_ = now;
  if (role_ == role::follower)
    advance_follower(now);
  if (role_ == role::candidate)
    advance_candidate(now);
  if (role_ == role::leader)
    advance_leader(log, now);
}

void member_rules::promise_epoch(std::uint64_t epoch) {
  if (epoch > requested_promise_)
    node_.store_promise(requested_promise_ = epoch);
}

void member_rules::stop_following() {
  if (std::exchange(is_following_, false))
    node_.follow_leader(std::nullopt, 0);
  read_lease_until_ = {};
  is_election_requested_ = false;
}

void member_rules::advance_follower(instant now) {
  if (is_election_requested_) {
    granted_lease_until_ = now;
    return start_election({.is_transfer = true});
  }
  if (!is_following_ && state_.revision != 0 && state_.leader != self_) {
    promise_epoch(state_.epoch);
    is_following_ = stored_promise_ == requested_promise_;
    if (is_following_)
      node_.follow_leader(state_.leader, stored_promise_);
  }
  consider_election(now);
}

std::optional<std::vector<node_report>> member_rules::collect_reports(instant now) {
  if (!round_)
    round_ = {now + probe_timeout, node_.start_probe_round(++round_number_)};
  if (!round_->pending_nodes.empty() && now < round_->ends_at)
    return std::nullopt;
  return std::exchange(round_, std::nullopt)->reports;
}

void member_rules::consider_election(instant now) {
  if (now < election_deadline_ || has_read_older_state_ || !make_report(now).is_eligible ||
      (state_.revision != 0 && !state_.in_sync.contains(self_)))
    return round_.reset();
  const auto reports = collect_reports(now);
  if (!reports)
    return;
  election_deadline_ = now + probe_interval;
  has_probed_later_state_ = has_logged_later_state(make_report(now), *reports, state_);
  if (!should_campaign(make_report(now), *reports, state_, settings_))
    return;
  candidacy next_candidacy{.absent = state_.in_sync, .is_sole_member = state_.revision == 0};
  for (const node_report& other : *reports) {
    next_candidacy.absent.erase(other.id);
    next_candidacy.epoch = std::max({next_candidacy.epoch, other.promised_epoch, other.epoch + 1});
  }
  start_election(std::move(next_candidacy));
}

void member_rules::start_election(candidacy next_candidacy) {
  stop_following();
  role_ = role::candidate;
  candidacy_ = std::move(next_candidacy);
  candidacy_.epoch =
      std::max({candidacy_.epoch, state_.epoch + 1, node_.get_log_summary().epoch + 1,
                requested_promise_, highest_promise_seen_});
}

void member_rules::advance_candidate(instant now) {
  // A promise is irrevocable, so it makes none unless it can then write to etcd.
  if (requested_promise_ < candidacy_.epoch && !(is_state_fresh(now) && is_etcd_writable_) &&
      !candidacy_.is_transfer) {
    role_ = role::follower;
    return;
  }
  if (now < granted_lease_until_ || !node_.get_log_summary().ready)
    return;
  promise_epoch(candidacy_.epoch);
  if (stored_promise_ >= candidacy_.epoch)
    node_.propose_state({state_.revision, candidacy_.epoch, self_,
                         candidacy_.is_sole_member ? std::set{self_} : state_.in_sync,
                         std::max(state_.version, node_.get_log_summary().state_version) +
                             (candidacy_.is_forced ? takeover_version_step : 1)});
}

void member_rules::begin_leading(instant now) {
  // The state may come from a delayed proposal of an earlier candidacy, which this one must not
  // use.
  if (now < granted_lease_until_ || stored_promise_ < candidacy_.epoch ||
      !node_.get_log_summary().ready) {
    role_ = role::follower;
    return;
  }
  role_ = role::leader;
  leader_rules_.emplace(
      settings_,
      leader_rules::epoch_start{state_, node_.begin_term(state_), candidacy_.absent,
                                candidacy_.is_transfer ? now + replica_lease : now},
      now);
  node_.start_leading();
}

void member_rules::find_better_leader(const log_summary& log, instant now) {
  if (successor_ || now < next_leader_search_ || (!log.is_disk_full && settings_.priority != 0))
    return round_.reset();
  auto reports = collect_reports(now);
  if (!reports)
    return;
  std::erase_if(*reports, [&](const node_report& other) {
    return !other.is_eligible || other.priority == 0 ||
           (settings_.priority != 0 && !other.has_space) ||
           !leader_rules_->can_be_successor(other.id, now);
  });
  next_leader_search_ = now + (reports->empty() ? leader_search_interval : leader_search_backoff);
  if (!reports->empty())
    better_leader_ = std::ranges::min(*reports, {}, &node_report::priority).id;
}

void member_rules::advance_leader(const log_summary& log, instant now) {
  // A replica that has promised a higher epoch can never follow this one.
  if (highest_promise_seen_ > leader_rules_->epoch())
    return step_down(now, now);
  leader_rules_->advance(log.synced, now);
  node_.commit(leader_rules_->committed());
  is_log_verified_ |= leader_rules_->may_serve(now);
  if (leader_rules_->proposal()) {
    node_.propose_state(*leader_rules_->proposal());
  } else if (successor_ && !awaits_write_check_ && leader_rules_->committed() == log.last &&
             leader_rules_->can_be_successor(*successor_, now)) {
    node_.send_heartbeat(*successor_, {.stamp = now, .starts_election = true});
    return step_down(now, now + settings_.timeout);
  }
  find_better_leader(log, now);
  leader_rules_->send_heartbeats(
      has_leader_contact(now), now,
      [this](const node_id& id, const heartbeat& next) { node_.send_heartbeat(id, next); });
}

void member_rules::step_down(instant now, instant election_deadline) {
  role_ = role::follower;
  leader_rules_.reset();
  successor_.reset();
  round_.reset();
  granted_lease_until_ = std::max(granted_lease_until_, now + replica_lease);
  last_leader_contact_ = {};
  election_deadline_ = election_deadline;
  node_.stop_leading();
}

std::expected<void, error> member_rules::transfer_leadership(const std::optional<node_id>& to,
                                                             instant now) {
  if (!leader_rules_)
    return error{"FAILOVER is not valid when server is a replica."};
  if (!is_state_fresh(now))
    return error{"FAILOVER needs etcd, which cannot be reached"};
  if (!is_etcd_writable_)
    return error{etcd_read_only_message};
  if (to && node_.get_priority(*to) == 0)
    return error{"FAILOVER target replica has replica-priority 0."};
  if (to && !leader_rules_->can_be_successor(*to, now))
    return error{"FAILOVER target replica is not in sync."};
  successor_ = to ? to
                  : leader_rules_->find_successor(
                        [this](const node_id& id) { return node_.get_priority(id); }, now);
  if (!successor_)
    return error{
        "FAILOVER requires a replica that is in sync, and whose replica-priority is not 0."};
  // The successor must write to etcd, and by then this node has already stepped down.
  awaits_write_check_ = true;
  node_.request_write_check();
  return {};
}

std::expected<void, error> member_rules::force_takeover(instant now) {
  if (has_leader_contact(now))
    return error{"FAILOVER TAKEOVER is not allowed while the group has a working leader; send "
                 "FAILOVER to the leader"};
  if (!make_report(now).is_eligible)
    return error{"FAILOVER TAKEOVER needs loaded data, a working disk and a writable etcd"};
  if (leader_rules_)
    step_down(now, now);
  start_election({.epoch = requested_promise_ + 1, .is_sole_member = true, .is_forced = true});
  return {};
}

bool member_rules::has_leader_contact(instant now) const {
  return leader_rules_
             ? leader_rules_->may_serve(now) && is_disk_healthy(now)
             : is_following_ && now - last_leader_contact_ < settings_.get_max_replica_lag();
}

node_report member_rules::make_report(instant now) const {
  const log_summary log = node_.get_log_summary();
  return {.id = self_,
          .promised_epoch = requested_promise_,
          .epoch = log.epoch,
          .position = log.last,
          .has_data = log.has_data,
          .is_eligible =
              log.ready && is_disk_healthy(now) && is_state_fresh(now) && is_etcd_writable_,
          .has_leader_contact = has_leader_contact(now),
          .origin = log.origin,
          .state_version = log.state_version,
          .priority = settings_.priority,
          .is_log_verified = is_log_verified_,
          .has_space = !log.is_disk_full && !log.is_space_short};
}

} // namespace troupe
