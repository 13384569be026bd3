#pragma once

#include "broker/failover/shard_record.hpp"

namespace troupe {

/// A member's interface to etcd: it keeps its member key and roster entry current, polls the group
/// state, and proposes changes to it. The lease on the member key only signals liveness; safety
/// does not depend on it.
class group_registry {
public:
  class listener {
  public:
    virtual ~listener() = default;
    /// Receives the result of every read, in etcd's order.
    virtual void on_state(const group_state& state, const node_address& leader_address) = 0;
    virtual void on_write_check(bool is_writable) = 0;
  };

  /// `settings` may change at any time, but `address` and the shard do not.
  group_registry(etcd_client& etcd, const clock& time, const replication_options& settings,
                 node_id self, node_address address, listener& owner);

  /// With `eager`, it reads on every call instead of periodically.
  void tick(bool eager);
  /// Does nothing while an earlier proposal is in flight.
  void propose(const group_state& next);
  /// Tests whether etcd accepts writes, without changing anything. `tick` also does so
  /// periodically.
  void check_writable();
  void remove_from_roster(const node_id& id, etcd_client::callback<void> callback);

  const std::map<node_id, node_record>& get_nodes() const { return nodes_; }
  node_record get_own_record() const;
  bool is_listed(const node_id& id) const { return record_.members.contains(id); }
  /// When a read last showed `id` as listed, or this node's start time if none has.
  instant get_last_listed_time(const node_id& id) const;

private:
  void read();
  std::expected<void, error> apply_entries(std::expected<std::vector<etcd_entry>, error> response);
  std::expected<shard_record, error> parse(std::span<const etcd_entry> entries) const;
  void renew_member_key();
  void update_roster();
  /// Starts a backoff after a failure, logs failures and recovery, and returns whether `result` is
  /// a success.
  template <class T>
  bool record_result(const std::expected<T, error>& result);

  etcd_client& etcd_;
  const clock& clock_;
  const replication_options& settings_;
  const node_id self_;
  const node_address address_;
  const instant started_at_;
  listener& owner_;
  /// The result of the last read, raw and parsed.
  std::vector<etcd_entry> entries_;
  shard_record record_;
  std::map<node_id, node_record> nodes_;
  std::map<node_id, instant> listed_times_;
  std::int64_t lease_ = 0;
  instant next_read_;
  instant next_renewal_;
  instant next_write_check_;
  instant backoff_until_;
  instant next_warning_at_;
  bool has_unique_id_ = false;
  bool is_listed_ = false;
  bool is_reading_ = false;
  bool is_renewing_ = false;
  bool is_proposing_ = false;
  bool is_updating_roster_ = false;
  bool is_checking_writes_ = false;
  bool is_writable_ = true;
  bool has_error_ = false;
};

} // namespace troupe
