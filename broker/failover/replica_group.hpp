#pragma once

#include "broker/failover/group_registry.hpp"
#include "broker/failover/group_service.hpp"
#include "broker/failover/group_view.hpp"
#include "broker/failover/member_prober.hpp"
#include "broker/replication/frames.hpp"
#include "broker/replication/replication.hpp"
#include "store/disk/member_file.hpp"

namespace troupe {

class busy_notifier;

/// A server's membership in a replica group: it runs `member_rules` with real sockets, disk and
/// etcd, once the data has been loaded.
class replica_group final : public role_controller,
                            private member_rules::node,
                            private group_registry::listener {
public:
  using leader_listener = std::function<void(const node_address& new_leader)>;

  replica_group(const options& server_settings, event_loop& loop, actor_keyspace& modules,
                persistence& storage, client_registry& clients, server_state& state,
                replication& roles, std::unique_ptr<etcd_client> etcd);
  ~replica_group() override;

  group_view get_view() const;
  bool is_leader() const override {
    return rules_ && rules_->get_role() == member_rules::role::leader;
  }
  void add_leader_listener(leader_listener callback) { listeners_.push_back(std::move(callback)); }

  /// Null until the data has been loaded.
  group_service* get_service() { return service_ ? &*service_ : nullptr; }
  std::expected<void, error> transfer_leadership(const std::optional<node_address>& to,
                                                 std::chrono::milliseconds timeout) override;
  bool is_transferring_leadership() const override {
    return service_ && service_->is_transferring_leadership();
  }
  std::expected<void, error> force_takeover();
  std::expected<node_report, error> make_report() const;
  void on_leader_busy(const node_id& leader, std::uint64_t epoch);
  /// The id of the node with this id or `host:port`, if it may be removed from the group.
  std::expected<node_id, error> find_removable_node(std::string_view name) const;
  void remove_node(const node_id& id, etcd_client::callback<void> callback) {
    registry_->remove_from_roster(id, std::move(callback));
  }

private:
  bool must_wait(const command_spec& spec) override {
    return service_ && service_->must_wait(spec);
  }
  std::expected<void, error> admit(const command_spec& spec) const override {
    return service_ ? service_->check_command(spec) : std::expected<void, error>{};
  }
  std::expected<void, error> on_loaded() override;
  void tick() override;
  void on_progress() override;
  std::expected<void, error> check_replica(const membership& replica) override;
  void on_link(const node_id& replica) override;
  void on_ack(const node_id& replica, const acknowledgement& ack) override;
  error make_demotion_error() const override {
    return server_settings_.cluster_enabled ? make_leader_change_error() : make_read_only_error();
  }

  log_summary get_log_summary() override;
  void store_promise(std::uint64_t epoch) override;
  void propose_state(const group_state& next) override { registry_->propose(next); }
  std::set<node_id> start_probe_round(std::uint64_t round) override {
    return prober_.start_round(round, registry_->get_nodes(), member_.id);
  }
  void follow_leader(const std::optional<node_id>& leader, std::uint64_t epoch) override;
  log_position begin_term(const group_state& state) override;
  void start_leading() override;
  void request_write_check() override { registry_->check_writable(); }
  std::int64_t get_priority(const node_id& member) override;
  void stop_leading() override;
  void commit(log_position position) override;
  void send_heartbeat(const node_id& replica, const heartbeat& next) override;

  void on_state(const group_state& state, const node_address& leader_address) override;
  void on_write_check(bool is_writable) override;

  std::expected<void, error> load_identity();
  void advance();
  void log_outage();
  void log_state_change(const group_state& before, const node_address& leader_address);
  void publish_sentinel_events();
  void update_busy_notice();
  /// The payload of a heartbeat: the id and synced position of this node and of each replica.
  std::string encode_positions() const;
  instant now() const;

  const options& server_settings_;
  event_loop& loop_;
  keyspace_directory& keyspace_;
  channel_actors& channels_;
  persistence& persistence_;
  client_registry& clients_;
  server_state& state_;
  replication& replication_;
  std::unique_ptr<etcd_client> etcd_;
  guarded_task advance_task_{loop_.guard(), [this] { advance(); }};
  group_settings settings_;
  member_file member_;
  std::optional<member_rules> rules_;
  std::optional<group_registry> registry_;
  std::optional<group_service> service_;
  member_prober prober_;
  std::unique_ptr<busy_notifier> busy_notifier_; // Null in a simulation.
  std::vector<leader_listener> listeners_;
  std::optional<node_address> leader_address_;
  group_view announced_view_;  // As of the last Sentinel events.
  std::string positions_;      // From the leader's last heartbeat.
  instant outage_timer_start_; // The last leader contact or outage warning.
  bool was_etcd_outdated_ = false;
  /// This node is the leader but does not serve yet. Records written by timers would delay its
  /// first commit.
  bool is_awaiting_first_commit_ = false;
  instant epoch_read_at_;
  instant next_notice_update_;
  /// Set while the disk has no space for the member file.
  std::optional<instant> promise_retry_at_;
  bool has_read_state_ = false;
};

} // namespace troupe
