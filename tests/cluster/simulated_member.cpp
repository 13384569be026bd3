#include "cluster/simulated_group.hpp"

#include <algorithm>

namespace troupe {

using namespace std::chrono_literals;
using std::chrono::microseconds;

simulated_member::simulated_member(simulated_group& simulation, std::size_t index)
    : index(index),
      clock_rate_percent(96 + static_cast<std::int64_t>(simulation.random.next_below(9))),
      simulation_(simulation), settings_(simulation.settings),
      clock_offset_(simulation.random.next_below(1'000'000'000)) {
  erase_disk();
}

instant simulated_member::now() const {
  return instant{simulation_.now.time_since_epoch() * clock_rate_percent / 100 + clock_offset_};
}

void simulated_member::erase_disk() {
  id = std::to_string(++simulation_.last_serial);
  records.clear();
  synced = promised_epoch_ = 0;
}

void simulated_member::start() {
  ++incarnation;
  member_rules::node& self = *this;
  rules_.emplace(self, settings_, id, promised_epoch_, now());
  schedule_task(1ms, [this] { on_tick(); });
}

void simulated_member::crash() {
  records.resize(synced += simulation_.random.next_below(records.size() - synced + 1));
  rules_.reset();
  followed_leader_.reset();
  upstream_.reset();
  downstream_.clear();
  deferred_tasks_.clear();
  is_paused_ = has_etcd_request_ = is_syncing_ = false;
}

void simulated_member::set_paused(bool paused) {
  is_paused_ = paused;
  if (!paused)
    for (auto& work : std::exchange(deferred_tasks_, {}))
      run_task(incarnation, std::move(work));
}

void simulated_member::run_task(std::uint64_t expected_incarnation, std::function<void()> work) {
  if (!is_up() || expected_incarnation != incarnation)
    return;
  if (is_paused_)
    return deferred_tasks_.push_back(std::move(work));
  work();
  rules_->advance(now());
  replicate_records();
  start_sync();
}

void simulated_member::schedule_task(microseconds delay, std::function<void()> work) {
  simulation_.schedule(delay, [this, scheduled_incarnation = incarnation, work = std::move(work)] {
    run_task(scheduled_incarnation, work);
  });
}

void simulated_member::on_tick() {
  schedule_task(50ms, [this] { on_tick(); });
  if (!rules_->has_leader_contact(now()) || (followed_leader_ && !upstream_) ||
      simulation_.random.next_below(5) == 0)
    send_etcd_request(std::nullopt);
  if (followed_leader_ && (!upstream_ || now() - last_received_at_ > settings_.timeout))
    connect();
  if (now() >= transfer_deadline_)
    rules_->cancel_transfer();
}

void simulated_member::write() {
  if (!is_paused_)
    run_task(incarnation, [this] {
      if (is_leader() && can_serve_reads() && now() >= transfer_deadline_)
        records.push_back(
            {records.back().epoch, ++simulation_.last_serial, records.back().state_version});
    });
}

void simulated_member::transfer_leadership() {
  run_task(incarnation, [this] {
    if (rules_->transfer_leadership(std::nullopt, now()))
      transfer_deadline_ = now() + 1s;
  });
}

void simulated_member::force_takeover() {
  run_task(incarnation, [this] { std::ignore = rules_->force_takeover(now()); });
}

/// A request times out after a second, but etcd may still apply it later.
void simulated_member::send_etcd_request(std::optional<group_state> proposal) {
  if (std::exchange(has_etcd_request_, true))
    return;
  const microseconds request_delay = simulation_.draw_delay(4000ms);
  const microseconds response_delay = simulation_.draw_delay(500ms);
  const auto response = std::make_shared<std::optional<group_state>>();
  simulation_.schedule(request_delay, [this, proposal = std::move(proposal), response] {
    if (!simulation_.can_reach(index, simulated_group::etcd_index))
      return;
    if (proposal && proposal->revision == simulation_.etcd.revision) {
      simulation_.etcd = *proposal;
      ++simulation_.etcd.revision;
    }
    if (simulation_.can_reach(simulated_group::etcd_index, index))
      *response = simulation_.etcd;
  });
  schedule_task(std::min<microseconds>(request_delay + response_delay, 1s), [this, response] {
    has_etcd_request_ = false;
    if (*response)
      rules_->on_state(**response, now());
  });
}

log_summary simulated_member::get_log_summary() {
  const record last = records.empty() ? record{} : records.back();
  return {.ready = true,
          .epoch = last.epoch,
          .last = records.size(),
          .synced = synced,
          .has_data = !records.empty(),
          .state_version = last.state_version};
}

void simulated_member::store_promise(std::uint64_t epoch) {
  schedule_task(simulation_.draw_delay(300ms), [this, epoch] {
    promised_epoch_ = std::max(promised_epoch_, epoch);
    rules_->on_promised(promised_epoch_);
  });
}

void simulated_member::propose_state(const group_state& next) {
  send_etcd_request(next);
}

std::set<node_id> simulated_member::start_probe_round(std::uint64_t round) {
  std::set<node_id> probed_ids;
  for (simulated_member& other : simulation_.members) {
    if (&other == this || simulation_.unregistered.contains(other.index))
      continue;
    probed_ids.insert(other.id);
    if (!other.is_up() || !simulation_.can_reach(index, other.index) ||
        !simulation_.can_reach(other.index, index))
      continue;
    other.schedule_task(simulation_.draw_delay(500ms), [this, &other, round,
                                                        requester_incarnation = incarnation] {
      simulation_.schedule(
          simulation_.draw_delay(500ms),
          [this, round, requester_incarnation, report = other.rules_->make_report(other.now())] {
            run_task(requester_incarnation,
                     [=, this] { rules_->on_report(round, report.id, report); });
          });
    });
  }
  return probed_ids;
}

void simulated_member::follow_leader(const std::optional<node_id>& leader, std::uint64_t epoch) {
  upstream_.reset();
  followed_leader_ = leader ? std::optional{std::pair{*leader, epoch}} : std::nullopt;
}

log_position simulated_member::begin_term(const group_state& state) {
  records.push_back({state.epoch, ++simulation_.last_serial, state.version});
  return records.size();
}

void simulated_member::request_write_check() {
  schedule_task(simulation_.draw_delay(500ms), [this] { rules_->on_write_check(true); });
}

void simulated_member::stop_leading() {
  for (const auto& [replica, peer_link] : std::exchange(downstream_, {}))
    transmit(peer_link, true, [peer_link = peer_link] { peer_link->replica.upstream_.reset(); });
}

void simulated_member::commit(log_position position) {
  simulation_.record_commit(*this, position);
}

void simulated_member::transmit(const link_pointer& peer_link, bool to_replica,
                                std::function<void()> work) {
  simulated_member& receiver = to_replica ? peer_link->replica : peer_link->leader;
  peer_link->is_broken |= !simulation_.can_reach(index, receiver.index);
  if (peer_link->is_broken)
    return;
  instant& arrival = peer_link->last_arrival.at(to_replica ? 1 : 0);
  arrival = std::max(arrival, simulation_.now + simulation_.draw_delay(400ms));
  simulation_.schedule(arrival - simulation_.now, [&receiver, peer_link, to_replica,
                                                   work = std::move(work)] {
    receiver.run_task(to_replica ? peer_link->replica_incarnation : peer_link->leader_incarnation,
                      [=, &receiver] {
                        if (to_replica && receiver.upstream_ != peer_link)
                          return;
                        if (to_replica)
                          receiver.last_received_at_ = receiver.now();
                        work();
                      });
  });
}

void simulated_member::connect() {
  upstream_.reset();
  const auto leader =
      std::ranges::find(simulation_.members, followed_leader_->first, &simulated_member::id);
  if (leader == simulation_.members.end() || !leader->is_up())
    return;
  upstream_ = std::make_shared<link>(link{*leader, *this, id, leader->incarnation, incarnation});
  last_received_at_ = now();
  transmit(upstream_, false,
           [peer_link = upstream_, target = *followed_leader_, replica_records = records] {
             peer_link->leader.accept(peer_link, target.first, target.second, replica_records);
           });
}

void simulated_member::accept(const link_pointer& peer_link, const node_id& leader,
                              std::uint64_t epoch, const std::vector<record>& replica_records) {
  if (leader != id || !rules_->accepts_replica(epoch))
    return transmit(peer_link, true, [peer_link] { peer_link->replica.upstream_.reset(); });
  downstream_[peer_link->replica_id] = peer_link;
  const bool resumes = !replica_records.empty() && replica_records.size() <= records.size() &&
                       replica_records.back() == records[replica_records.size() - 1];
  peer_link->sent = resumes ? replica_records.size() : records.size();
  transmit(peer_link, true, [peer_link, snapshot = resumes ? std::vector<record>{} : records] {
    simulated_member& replica = peer_link->replica;
    if (!snapshot.empty()) {
      replica.records = snapshot;
      replica.synced = snapshot.size();
    }
    peer_link->is_streaming = true;
    replica.send_ack();
  });
  rules_->on_link(peer_link->replica_id, now());
}

void simulated_member::replicate_records() {
  for (const auto& [replica, peer_link] : downstream_)
    for (; peer_link->sent < records.size(); ++peer_link->sent)
      transmit(peer_link, true, [peer_link = peer_link, next = records[peer_link->sent]] {
        peer_link->replica.records.push_back(next);
      });
}

void simulated_member::send_heartbeat(const node_id& replica, const heartbeat& next) {
  const link_pointer& peer_link = downstream_.at(replica);
  transmit(peer_link, true, [peer_link, next] {
    peer_link->echoed_timestamp = next.stamp;
    peer_link->replica.rules_->on_heartbeat(next, peer_link->replica.now());
    peer_link->replica.send_ack();
  });
}

void simulated_member::start_sync() {
  if (synced == records.size() || std::exchange(is_syncing_, true))
    return;
  schedule_task(simulation_.draw_delay(1500ms),
                [this, through = records.size(), last = records.back()] {
                  is_syncing_ = false;
                  if (through <= records.size() && records[through - 1] == last)
                    synced = std::max<log_position>(synced, through);
                  send_ack();
                });
}

void simulated_member::send_ack() {
  if (!upstream_ || !upstream_->is_streaming)
    return;
  const acknowledgement ack{records.size(), acknowledges_early ? records.size() : synced, now(),
                            upstream_->echoed_timestamp};
  transmit(upstream_, false, [peer_link = upstream_, ack] {
    simulated_member& leader = peer_link->leader;
    if (const auto found = leader.downstream_.find(peer_link->replica_id);
        found != leader.downstream_.end() && found->second == peer_link)
      leader.rules_->on_ack(peer_link->replica_id, ack, leader.now());
  });
}

} // namespace troupe
