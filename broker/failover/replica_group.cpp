#include "broker/failover/replica_group.hpp"

#include "broker/failover/busy_notifier.hpp"
#include "broker/failover/sentinel_events.hpp"
#include "broker/protocol/resp_request.hpp"

#include <spdlog/spdlog.h>

#include <sstream>

namespace troupe {

namespace {

constexpr std::chrono::seconds outage_warning_interval{10};
constexpr std::chrono::seconds notice_update_interval{1};
constexpr std::chrono::seconds promise_retry_interval{1};
constexpr std::chrono::seconds automatic_transfer_timeout{2};

} // namespace

replica_group::replica_group(const options& server_settings, event_loop& loop,
                             actor_keyspace& modules, persistence& storage,
                             client_registry& clients, server_state& state, replication& roles,
                             std::unique_ptr<etcd_client> etcd)
    : server_settings_(server_settings), loop_(loop), keyspace_(modules.directory),
      channels_(modules.channels), persistence_(storage), clients_(clients), state_(state),
      replication_(roles), etcd_(std::move(etcd)),
      settings_{static_cast<std::size_t>(server_settings.min_copies),
                std::chrono::milliseconds{server_settings.failover_timeout_ms},
                server_settings.replica_priority},
      prober_(loop, server_settings, [this](auto round, const auto& id, const auto& report) {
        rules_->on_report(round, id, report);
        advance();
      }) {}

replica_group::~replica_group() = default;

instant replica_group::now() const {
  return replication_.time().now();
}

std::expected<void, error> replica_group::load_identity() {
  disk& data_directory = persistence_.get_disk();
  const std::string& shard = server_settings_.shard;
  const std::uint64_t store_id = persistence_.get_store_id();
  const std::optional<member_file> stored = TRY(read_member_file(data_directory));
  if (stored && stored->shard != shard)
    return make_error("data directory {} belongs to shard {}, not {}", data_directory.get_path(""),
                      stored->shard, shard);
  const bool is_own = stored && stored->store_id == store_id;
  if (!is_own && TRY(has_member_file(data_directory)))
    spdlog::warn("{} is corrupt or belongs to another data set, so this node joins as a new member",
                 data_directory.get_path(member_file_name));
  member_ = is_own ? *stored : member_file{state_.run_id, shard, store_id};
  return {};
}

std::expected<void, error> replica_group::on_loaded() {
  persistence_.get_or_create_journal().limit_commits(0);
  if (rules_)
    return {};
  TRY(load_identity());
  outage_timer_start_ = now();
  spdlog::info("This is node {} of shard {}", member_.id, member_.shard);
  member_rules::node& self = *this;
  rules_.emplace(self, settings_, member_.id, member_.promised_epoch, now());
  group_registry::listener& registry_listener = *this;
  registry_.emplace(*etcd_, replication_.time(), server_settings_, member_.id,
                    get_announced_address(server_settings_), registry_listener);
  if (loop_.get_simulator() == nullptr)
    busy_notifier_ = std::make_unique<busy_notifier>(loop_.get_actor_system(), replication_.time());
  service_.emplace(server_settings_, keyspace_, clients_, replication_, *rules_, member_.id,
                   settings_);
  return {};
}

void replica_group::tick() {
  settings_.priority = server_settings_.replica_priority;
  if (promise_retry_at_ && now() >= *promise_retry_at_)
    store_promise(member_.promised_epoch);
  const leader_link* link = replication_.link();
  const bool is_linked = link != nullptr && link->get_stage() > leader_link::stage::connecting;
  registry_->tick(!rules_->has_leader_contact(now()) || (!is_leader() && !is_linked));
  advance();
  if (const auto successor = rules_->take_better_leader();
      successor && service_->transfer_leadership(successor, automatic_transfer_timeout))
    spdlog::warn("transferring leadership to node {}, because {}", *successor,
                 settings_.priority == 0 ? "replica-priority is 0" : "the disk is full");
  if (busy_notifier_)
    update_busy_notice();
  clients_.scheduler.on_disk_progress();
  const bool is_etcd_outdated = rules_->is_etcd_outdated() && !rules_->has_leader_contact(now());
  const bool is_new_cause =
      !std::exchange(was_etcd_outdated_, is_etcd_outdated) && is_etcd_outdated;
  if (rules_->has_leader_contact(now()))
    outage_timer_start_ = now();
  else if (is_new_cause ||
           now() - outage_timer_start_ > settings_.timeout + outage_warning_interval)
    log_outage();
}

void replica_group::update_busy_notice() {
  busy_notifier_->mark_progress();
  if (now() < next_notice_update_)
    return;
  next_notice_update_ = now() + notice_update_interval;
  if (!is_leader())
    return busy_notifier_->set_notice(nullptr);
  auto notice = std::make_shared<busy_notifier::notice>(server_settings_);
  for (const auto& [id, node] : registry_->get_nodes())
    if (id != member_.id)
      notice->recipients.push_back(node.address);
  notice->command = encode_command(std::to_array<std::string>(
      {"REPL.PROBE", member_.id, std::to_string(rules_->state().epoch)}));
  busy_notifier_->set_notice(std::move(notice));
}

void replica_group::on_leader_busy(const node_id& leader, std::uint64_t epoch) {
  if (rules_ && rules_->on_leader_busy(leader, epoch, now()))
    replication_.on_leader_busy();
}

void replica_group::log_outage() {
  outage_timer_start_ = now();
  if (!rules_->is_state_fresh(now()) || !persistence_.is_loaded())
    return;
  if (rules_->is_etcd_outdated() || (rules_->state().revision == 0 && member_.promised_epoch > 0))
    return spdlog::warn("shard {} is out of service, because etcd holds an older state than its "
                        "nodes have seen, as after a restore. Send FAILOVER TAKEOVER to the node "
                        "with the highest group_log_epoch in INFO replication, and among those the "
                        "highest master_repl_offset.",
                        member_.shard);
  const group_view snapshot = get_view();
  const auto missing_count = std::ranges::count_if(snapshot.members, [](const member_view& member) {
    return member.in_sync && !member.is_listed;
  });
  spdlog::warn(
      "shard {} is out of service; {} nodes are up, and min-copies is {}{}", member_.shard,
      std::ranges::count_if(snapshot.members, &member_view::is_listed), settings_.min_copies,
      missing_count == 0 ? ""
                         : fmt::format(". {} of its {} in-sync members are missing: if they are "
                                       "permanently lost, see FAILOVER TAKEOVER",
                                       missing_count, rules_->state().in_sync.size()));
}

void replica_group::advance() {
  rules_->advance(now());
  if (is_awaiting_first_commit_ && (!is_leader() || rules_->may_read(now()))) {
    is_awaiting_first_commit_ = false;
    keyspace_.set_paused(pause_reason::promotion, is_awaiting_first_commit_);
    keyspace_.finish_work();
  }
  service_->update();
}

/// Only on a leader: a follower's rules could destroy the leader link that is calling this.
void replica_group::on_progress() {
  if (is_leader())
    advance_task_.run();
}

void replica_group::log_state_change(const group_state& before,
                                     const node_address& leader_address) {
  const group_state& state = rules_->state();
  if (state.revision == 0 && member_.promised_epoch > 0 &&
      (before.revision != 0 || !has_read_state_))
    spdlog::warn(
        "etcd has no state for shard {}. If it was lost, the group needs FAILOVER TAKEOVER.",
        member_.shard);
  else if (state.revision != before.revision)
    spdlog::info("Epoch {}: the leader is at {}, {} nodes are in sync, and this one is {}",
                 state.epoch, leader_address.to_string(), state.in_sync.size(),
                 state.in_sync.contains(member_.id) ? "among them" : "not");
  has_read_state_ = true;
}

void replica_group::on_state(const group_state& state, const node_address& leader_address) {
  const group_state before = rules_->state();
  rules_->on_state(state, now());
  const bool is_current = rules_->state().version == state.version;
  if (is_current)
    log_state_change(before, leader_address);
  else if (state.revision != before.revision)
    spdlog::warn("etcd holds version {} of the state of shard {}, but this node has seen version "
                 "{}, so it is ignored",
                 state.version, member_.shard, before.version);
  if (rules_->state().epoch != before.epoch)
    epoch_read_at_ = now();
  const bool has_new_leader = is_current && state.revision != 0 &&
                              std::exchange(leader_address_, leader_address) != leader_address;
  advance();
  replication_.feeds().flush();
  if (has_new_leader)
    for (const leader_listener& callback : listeners_)
      callback(leader_address);
  publish_sentinel_events();
}

void replica_group::on_write_check(bool is_writable) {
  rules_->on_write_check(is_writable);
  advance();
}

void replica_group::publish_sentinel_events() {
  group_view current = get_view();
  for (const auto& [channel, message] : find_sentinel_events(announced_view_, current))
    publish_locally(channels_, channel, message);
  if (current.leader)
    announced_view_ = std::move(current);
}

std::expected<void, error> replica_group::check_replica(const membership& replica) {
  if (replica.leader != member_.id)
    return make_error("this address belongs to node {}, not {}", member_.id, replica.leader);
  if (!rules_->accepts_replica(replica.epoch))
    return make_error("this node does not lead epoch {}", replica.epoch);
  return {};
}

void replica_group::on_link(const node_id& replica) {
  rules_->on_link(replica, now());
  advance();
}

void replica_group::on_ack(const node_id& replica, const acknowledgement& ack) {
  rules_->on_ack(replica, ack, now());
  advance();
}

std::expected<node_report, error> replica_group::make_report() const {
  if (!persistence_.is_loaded())
    return error{errc::loading, "the data is being loaded"};
  return rules_->make_report(now());
}

std::expected<void, error> replica_group::transfer_leadership(const std::optional<node_address>& to,
                                                              std::chrono::milliseconds timeout) {
  std::optional<node_id> successor;
  for (const auto& [id, node] : registry_->get_nodes())
    if (node.address == to && id != member_.id && (!successor || registry_->is_listed(id)))
      successor = id;
  if (to && !successor)
    return error{"FAILOVER target HOST and PORT is not a replica."};
  return service_->transfer_leadership(successor, timeout);
}

std::expected<void, error> replica_group::force_takeover() {
  TRY(rules_->force_takeover(now()));
  spdlog::warn("FAILOVER TAKEOVER: writes that only other nodes have will be lost");
  return {};
}

std::expected<node_id, error> replica_group::find_removable_node(std::string_view name) const {
  const group_view snapshot = get_view();
  const auto found = std::ranges::find_if(snapshot.members, [&](const member_view& member) {
    return member.id == name || member.address.to_string() == name;
  });
  if (found == snapshot.members.end())
    return make_error("shard '{}' has no node '{:.128}'", snapshot.shard, name);
  if (found->is_up || found->in_sync)
    return make_error(
        "node {} is {}; stop it, and wait until it is down and has left the in-sync set",
        found->address.to_string(), found->is_up ? "up" : "in the in-sync set");
  return found->id;
}

std::int64_t replica_group::get_priority(const node_id& member) {
  const auto found = registry_->get_nodes().find(member);
  return found != registry_->get_nodes().end() ? found->second.priority : default_priority;
}

log_summary replica_group::get_log_summary() {
  if (!persistence_.is_loaded())
    return {};
  const term last = persistence_.get_replicated_log().get_terms().last();
  return {.ready = true,
          .epoch = last.epoch,
          .last = persistence_.get_or_create_journal().last(),
          .synced = persistence_.get_synced_position(),
          .has_data = keyspace_.data().key_count() > 0,
          .origin = last.origin,
          .state_version = last.state_version,
          .is_disk_full = persistence_.get_space_monitor().is_disk_full(),
          .is_space_short = persistence_.get_space_monitor().is_space_short()};
}

void replica_group::store_promise(std::uint64_t epoch) {
  member_.promised_epoch = epoch;
  promise_retry_at_.reset();
  persistence_.get_scheduler().offload(
      scheduler::io_queue::background,
      [&data_directory = persistence_.get_disk(), member = member_] {
        return write_member_file(data_directory, member);
      },
      [this, epoch](const std::expected<void, error>& stored) {
        if (!stored && stored.error().code() != errc::disk_full)
          return state_.abort(stored.error());
        if (stored)
          rules_->on_promised(epoch);
        else
          promise_retry_at_ = now() + promise_retry_interval;
        advance();
      });
}

void replica_group::follow_leader(const std::optional<node_id>& leader, std::uint64_t epoch) {
  positions_.clear();
  if (!leader)
    return replication_.set_leader_link(std::nullopt);
  const auto on_beat = [this](const heartbeat& message, std::string_view positions) {
    rules_->on_heartbeat(message, now());
    positions_ = positions;
    loop_.post([this] { advance(); });
  };
  replication_.set_leader_link(leader_link::target{.address = *leader_address_,
                                                   .member = membership{member_.id, *leader, epoch},
                                                   .on_heartbeat = on_beat});
}

log_position replica_group::begin_term(const group_state& state) {
  persistence_.get_replicated_log().begin_term(state.epoch, state.version);
  return persistence_.get_or_create_journal().last();
}

void replica_group::start_leading() {
  spdlog::info("This node leads epoch {}", rules_->state().epoch);
  next_notice_update_ = {};
  is_awaiting_first_commit_ = true;
  keyspace_.set_paused(pause_reason::promotion, is_awaiting_first_commit_);
  replication_.start_writing();
}

void replica_group::stop_leading() {
  spdlog::info("This node has stepped down as leader");
  replication_.feeds().close_members();
  service_->on_stopped_leading();
}

void replica_group::commit(log_position position) {
  persistence_.get_replicated_log().limit_commits(position);
}

void replica_group::send_heartbeat(const node_id& replica, const heartbeat& next) {
  if (replica_feed* feed = replication_.feeds().find_member(replica)) {
    feed->flush(true);
    const std::string positions = encode_positions();
    feed->send(make_frame(frame_kind::heartbeat,
                          encode_heartbeat(next, persistence_.get_or_create_journal().last()),
                          std::array{std::string_view{positions}}));
  }
}

std::string replica_group::encode_positions() const {
  std::string text = fmt::format("{} {}", member_.id, persistence_.get_synced_position());
  for (const auto& [client_id, feed] : replication_.feeds().all())
    if (feed->request.member && feed->find_client() != nullptr)
      text += fmt::format(" {} {}", feed->request.member->self, feed->progress.synced);
  return text;
}

group_view replica_group::get_view() const {
  group_view snapshot{.shard = server_settings_.shard, .self = member_.id};
  if (!rules_)
    return snapshot;
  const group_state& state = rules_->state();
  snapshot.epoch = state.epoch;
  snapshot.leader = state.revision != 0 ? leader_address_ : std::nullopt;
  snapshot.is_serving = rules_->has_leader_contact(now());
  snapshot.is_etcd_reachable = rules_->is_state_fresh(now());
  snapshot.is_etcd_writable = rules_->is_etcd_writable();
  snapshot.is_etcd_outdated = rules_->is_etcd_outdated();
  snapshot.epoch_age = std::chrono::floor<std::chrono::milliseconds>(now() - epoch_read_at_);

  std::map<node_id, log_position> positions;
  std::istringstream input{is_leader()           ? encode_positions()
                           : snapshot.is_serving ? positions_
                                                 : ""};
  for (node_id id; input >> id;)
    input >> positions[id];
  std::map<node_id, node_record> nodes = registry_->get_nodes();
  nodes[member_.id] = registry_->get_own_record();
  for (const node_id& id : state.in_sync)
    nodes.try_emplace(id);
  for (const auto& [id, node] : nodes) {
    member_view& member = snapshot.members.emplace_back(
        member_view{.id = id,
                    .address = node.address,
                    .is_leader = id == state.leader,
                    .in_sync = state.in_sync.contains(id),
                    .is_listed = registry_->is_listed(id),
                    .priority = node.priority,
                    .sentinel_port = node.sentinel_port,
                    .time_since_listed = std::chrono::floor<std::chrono::milliseconds>(
                        now() - registry_->get_last_listed_time(id))});
    if (positions.contains(id)) {
      member.position = positions[id];
      member.lag = std::max(positions[state.leader], positions[id]) - positions[id];
    }
    member.is_up = member.is_listed || id == member_.id ||
                   (snapshot.is_serving && member.in_sync && member.position);
  }
  return snapshot;
}

} // namespace troupe
