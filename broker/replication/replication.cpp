#include "broker/replication/replication.hpp"

#include "store/disk/member_file.hpp"

#include <spdlog/spdlog.h>

namespace troupe {

using namespace std::chrono_literals;

namespace {

error make_role_change_error() {
  return {errc::unblocked,
          "force unblock from blocking operation, instance state changed (master -> replica?)"};
}

} // namespace

replication::replication(const options& settings, event_loop& loop, actor_keyspace& modules,
                         persistence& storage, client_registry& clients,
                         admission_pipeline& admission, script_runner& scripts, server_state& state,
                         task reload)
    : settings_(settings), loop_(loop), keyspace_(modules.directory), channels_(modules.channels),
      queues_(modules.queues), persistence_(storage), clients_(clients), admission_(admission),
      state_(state), clock_(loop.get_simulator() != nullptr ? keyspace_.time() : system_clock_),
      applier_(
          keyspace_, channels_, storage, scripts, [this] { prepare_data_replacement(); },
          std::move(reload)) {}

void replication::set_controller(role_controller& controller) {
  controller_ = &controller;
  admission_.role = this;
}

std::expected<void, error> replication::start() {
  TRY(check_replication(settings_));
  TRY(make_replication_tls(settings_));
  disk& data_directory = persistence_.get_disk();
  if (settings_.etcd.empty() && TRY(has_member_file(data_directory)))
    return make_error("data directory {} belongs to a member of a group. Start with --etcd and "
                      "--shard, or remove {} to use the data outside the group.",
                      data_directory.get_path(""), data_directory.get_path(member_file_name));
  if (settings_.etcd.empty() && settings_.replica_of)
    set_leader_link(leader_link::target{*settings_.replica_of});
  keyspace_.context().is_replica = !settings_.etcd.empty() || link_;
  return {};
}

std::expected<void, error> replication::on_loaded() {
  if (!keyspace_.context().is_replica) {
    if (const term last = persistence_.get_replicated_log().get_terms().last(); last.id != 0)
      persistence_.get_replicated_log().begin_term(last.epoch);
    return {};
  }
  feeds_.enable_backlog();
  // Notifies clients that watched or cached a key while it was absent.
  for (std::uint32_t index = 0; index < keyspace_.database_count(); ++index)
    keyspace_.keys().on_replace(keyspace_.db(index), nullptr);
  activate();
  return controller_ != nullptr ? controller_->on_loaded() : std::expected<void, error>{};
}

void replication::activate() {
  if (!std::exchange(active_, true))
    timers_.set(ticker_, clock_.now());
}

void replication::tick() {
  const instant now = clock_.now();
  if (controller_ != nullptr)
    controller_->tick();
  if (link_)
    link_->tick();
  if (on_tick)
    on_tick(now);
  peers_.tick();
  feeds_.tick(now);
  if (now >= next_waiter_check_at_) {
    next_waiter_check_at_ = now + 1s;
    waits_.end_disconnected();
  }
  if (on_stopped_) {
    const journal* log = keyspace_.context().log;
    const bool are_replicas_caught_up =
        log == nullptr ||
        feeds_.count_replicas_at(log->last(), false) == feeds_.count_replicas_at(0, false);
    if (now >= shutdown_deadline_ ||
        (controller_ != nullptr ? !is_transferring_leadership() : are_replicas_caught_up))
      std::exchange(on_stopped_, nullptr)();
  }
  active_ =
      controller_ != nullptr || link_ || on_stopped_ || !feeds_.all().empty() || !waits_.empty();
  if (active_)
    timers_.set(ticker_, now + tick_interval);
}

void replication::propagate_progress() {
  if (link_)
    link_->on_progress();
  if (controller_ != nullptr)
    controller_->on_progress();
  feeds_.flush();
  waits_.reply_to_satisfied();
}

void replication::prepare_shutdown(task on_complete) {
  if (std::exchange(skips_shutdown_wait, false))
    return on_complete();
  if (controller_ != nullptr && is_leader())
    std::ignore = controller_->transfer_leadership(std::nullopt, shutdown_timeout);
  if (controller_ != nullptr ? !is_transferring_leadership() : feeds_.all().empty())
    return on_complete();
  on_stopped_ = std::move(on_complete);
  shutdown_deadline_ = clock_.now() + shutdown_timeout;
}

bool replication::is_leader() const {
  return controller_ != nullptr ? controller_->is_leader() : link_ == nullptr;
}

bool replication::is_transferring_leadership() const {
  return controller_ != nullptr && controller_->is_transferring_leadership();
}

bool replication::must_wait(const command_spec& spec) {
  if (link_ && spec.is(flag::pubsub) && spec.is(flag::connection) && link_->request_events())
    return true;
  return controller_ != nullptr && controller_->must_wait(spec);
}

std::expected<void, error> replication::admit(const command_spec& spec) const {
  if (controller_ != nullptr)
    return controller_->admit(spec);
  if (spec.is(flag::write))
    return make_read_only_error();
  if (!settings_.serves_stale_data && link_->get_stage() != leader_link::stage::streaming &&
      spec.is(flag::read | flag::may_write))
    return error{errc::master_down,
                 "Link with MASTER is down and replica-serve-stale-data is set to 'no'."};
  return {};
}

std::expected<void, error> replication::set_leader(const std::optional<node_address>& leader) {
  if (controller_ != nullptr)
    return error{"REPLICAOF is not allowed in a group, which chooses its own leader; see FAILOVER"};
  if (!persistence_.is_loaded())
    return make_loading_error();
  if (!leader) {
    if (link_)
      promote_to_leader();
    return {};
  }
  feeds_.enable_backlog();
  if (!link_)
    stop_writing();
  set_leader_link(leader_link::target{.address = *leader, .may_replace = true});
  activate();
  return {};
}

void replication::promote_to_leader() {
  spdlog::info("This server is now the leader");
  set_leader_link(std::nullopt);
  persistence_.get_replicated_log().begin_term(
      persistence_.get_replicated_log().get_terms().last().epoch);
  start_writing();
}

std::expected<void, error> replication::add_replica(client& replica, follow_request request) {
  if (replica.is_multiplexed || replica.is_replica)
    return error{"REPL.FOLLOW needs a dedicated RESP connection"};
  if (!persistence_.is_loaded())
    return make_loading_error();
  const bool following = keyspace_.context().is_replica;
  if (request.member && controller_ == nullptr)
    return error{"this server is not in a group"};
  if (!request.member && following &&
      (!link_ || link_->get_stage() != leader_link::stage::streaming))
    return error{"this server is a replica whose link to its leader is down"};
  if (request.member)
    TRY(controller_->check_replica(*request.member));
  TRY(feeds_.check_request(request));
  feeds_.enable_backlog();
  if (persistence_.get_replicated_log().get_terms().last().id == 0)
    persistence_.get_replicated_log().begin_term(0);
  const std::optional<membership> member = request.member;
  feeds_.attach(replica, std::move(request), clock_.now());
  if (member)
    controller_->on_link(member->self);
  activate();
  return {};
}

std::expected<void, error> replication::on_ack(const client& replica,
                                               const replica_progress& progress) {
  replica_feed* feed = feeds_.find(replica.id);
  if (feed == nullptr)
    return error{"REPL.ACK needs a preceding REPL.FOLLOW on the same connection"};
  feeds_.on_ack(*feed, progress, clock_.now());
  if (feed->request.member)
    controller_->on_ack(feed->request.member->self, progress);
  feeds_.flush();
  waits_.reply_to_satisfied();
  return {};
}

void replication::wait_for_replicas(const replication_waiters::goal& requested, pending_reply reply,
                                    std::optional<instant> timeout) {
  waits_.add(requested, reply, timeout);
  if (requested.local)
    persistence_.request_sync(requested.position);
  if (requested.synced && requested.replicas > 0)
    for (const auto& [id, feed] : feeds_.all())
      feed->request_sync(requested.position);
  activate();
}

void replication::stop_writing() {
  keyspace_.context().is_replica = true;
  const error reason =
      controller_ != nullptr ? controller_->make_demotion_error() : make_role_change_error();
  waits_.fail_all(make_role_change_error());
  clients_.for_each([&](client& peer) { peer.unblock(&reason); });
}

void replication::start_writing() {
  keyspace_.refresh_time();
  store_context& context = keyspace_.context();
  context.is_replica = false;
  context.earliest_new_expiry = context.now;
  queues_.resume();
  keyspace_.finish_work();
}

void replication::set_leader_link(std::optional<leader_link::target> leader) {
  link_.reset();
  clients_.scheduler.release_throttled(); // Subscribers may have waited for that link.
  if (leader)
    link_ =
        std::make_unique<leader_link>(settings_, loop_, clock_, keyspace_, channels_, persistence_,
                                      applier_, clients_.scheduler, state_, *std::move(leader));
  admission_.role = controller_ != nullptr || link_ ? static_cast<role_check*>(this) : nullptr;
  if (link_ && active_)
    link_->tick();
}

void replication::drop_uncommitted_replies() {
  const log_position committed = persistence_.get_or_create_journal().committed();
  keyspace_.commits().clear();
  clients_.for_each([&](client& peer) {
    if (peer.awaited_position > committed)
      peer.drop();
  });
}

void replication::prepare_data_replacement() {
  feeds_.close_all();
  drop_uncommitted_replies();
  const error reason = make_loading_error();
  clients_.for_each([&](client& peer) {
    peer.unblock(&reason);
    peer.output.reset_positions();
  });
}

} // namespace troupe
