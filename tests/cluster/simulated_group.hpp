#pragma once

#include "broker/failover/member_rules.hpp"
#include "store/base/random.hpp"

#include <deque>
#include <functional>

namespace troupe {

class simulated_group;

/// Runs the real `member_rules` over a simulated log, disk and clock.
class simulated_member final : private member_rules::node {
public:
  struct record {
    bool operator==(const record&) const = default;

    std::uint64_t epoch;
    /// Unique across all records.
    std::uint64_t serial;
    std::uint64_t state_version;
  };

  simulated_member(simulated_group& simulation, std::size_t index);

  void start();
  /// Loses a random suffix of the unsynced records.
  void crash();
  /// Erases the disk of a stopped member, which restarts with a new node id.
  void erase_disk();
  void set_paused(bool paused);
  /// Runs `work` now, or when the pause ends. Drops it if the member is down or has restarted since
  /// `expected_incarnation`.
  void run_task(std::uint64_t expected_incarnation, std::function<void()> work);
  /// Appends a record if this member accepts client writes.
  void write();
  void transfer_leadership();
  void force_takeover();

  bool is_up() const { return rules_.has_value(); }
  bool is_leader() const { return rules_ && rules_->get_role() == member_rules::role::leader; }
  bool can_serve_reads() const { return rules_ && rules_->may_read(now()); }

  const std::size_t index;
  node_id id;
  std::vector<record> records;
  log_position synced = 0;
  std::uint64_t incarnation = 0;
  /// The clock's speed, in percent of simulated time.
  std::int64_t clock_rate_percent;
  /// An injected fault: acknowledges records before they are synced.
  bool acknowledges_early = false;

private:
  /// A connection from a replica to its leader. Once a message is lost, so are all later ones.
  struct link {
    simulated_member& leader;
    simulated_member& replica;
    node_id replica_id;
    std::uint64_t leader_incarnation;
    std::uint64_t replica_incarnation;
    log_position sent = 0;
    std::array<instant, 2> last_arrival{};
    instant echoed_timestamp;
    bool is_broken = false;
    bool is_streaming = false;
  };
  using link_pointer = std::shared_ptr<link>;

  log_summary get_log_summary() override;
  void store_promise(std::uint64_t epoch) override;
  void propose_state(const group_state& next) override;
  std::set<node_id> start_probe_round(std::uint64_t round) override;
  void follow_leader(const std::optional<node_id>& leader, std::uint64_t epoch) override;
  log_position begin_term(const group_state& state) override;
  void start_leading() override {}
  void request_write_check() override;
  std::int64_t get_priority(const node_id& /*member*/) override { return default_priority; }
  void stop_leading() override;
  void commit(log_position position) override;
  void send_heartbeat(const node_id& replica, const heartbeat& next) override;

  instant now() const;
  void schedule_task(std::chrono::microseconds delay, std::function<void()> work);
  void on_tick();
  void send_etcd_request(std::optional<group_state> proposal);
  void connect();
  void accept(const link_pointer& peer_link, const node_id& leader, std::uint64_t epoch,
              const std::vector<record>& replica_records);
  void transmit(const link_pointer& peer_link, bool to_replica, std::function<void()> work);
  void replicate_records();
  void start_sync();
  void send_ack();

  simulated_group& simulation_;
  const group_settings& settings_;
  std::chrono::microseconds clock_offset_;
  std::optional<member_rules> rules_;
  std::uint64_t promised_epoch_ = 0;
  std::optional<std::pair<node_id, std::uint64_t>> followed_leader_;
  link_pointer upstream_;
  instant last_received_at_;
  std::map<node_id, link_pointer> downstream_;
  std::deque<std::function<void()>> deferred_tasks_;
  instant transfer_deadline_;
  bool is_paused_ = false;
  bool has_etcd_request_ = false;
  bool is_syncing_ = false;
};

/// Simulates members, etcd and the network on one thread, in simulated time. Checks the group's
/// invariants after every event, and throws if one is violated.
class simulated_group {
public:
  /// The index of etcd in `blocked_routes`.
  static constexpr std::size_t etcd_index = SIZE_MAX;

  simulated_group(std::uint64_t seed, std::size_t size, std::size_t min_copies);

  void run_for(std::chrono::microseconds duration);
  void schedule(std::chrono::microseconds delay, std::function<void()> work);
  /// Returns a delay of up to 2 ms, or occasionally up to `max_delay`.
  std::chrono::microseconds draw_delay(std::chrono::milliseconds max_delay);
  bool can_reach(std::size_t from, std::size_t to) const {
    return !blocked_routes.contains({from, to});
  }
  /// Records that `leader` has committed its log through `position`.
  void record_commit(const simulated_member& leader, log_position position);
  simulated_member* find_serving_leader();

  random_source random;
  group_settings settings;
  instant now{std::chrono::hours{1}};
  std::deque<simulated_member> members;
  group_state etcd;
  /// The (from, to) pairs whose messages are dropped.
  std::set<std::pair<std::size_t, std::size_t>> blocked_routes;
  /// Members whose etcd lease has expired, so that others cannot discover them.
  std::set<std::size_t> unregistered;
  /// If false, no delay exceeds 2 ms.
  bool has_latency_spikes = true;
  std::vector<simulated_member::record> acknowledged;
  std::uint64_t last_serial = 0;

private:
  bool has_acknowledged(const simulated_member& member, log_position through) const;
  void check_invariants();

  std::multimap<instant, std::function<void()>> events_;
};

} // namespace troupe
