#pragma once

#include "broker/failover/group_view.hpp"
#include "broker/failover/shard_record.hpp"
#include "broker/sharding/slot_map.hpp"

namespace troupe {

/// A cache of the slot map and the state of all shards, polled from etcd. It stays valid while etcd
/// is unreachable, and keeps a map that etcd has lost.
class cluster_registry {
public:
  cluster_registry(std::unique_ptr<etcd_client> etcd, const replication_options& settings)
      : etcd_(std::move(etcd)), settings_(settings) {}

  void tick(instant now);
  /// Reads etcd immediately. The result is whether etcd has a slot map.
  void refresh(etcd_client::callback<bool> on_complete);
  /// Stores `first` unless etcd has a map. The result is whether it was stored.
  void store_initial_map(slot_map first, etcd_client::callback<bool> on_complete);

  const slot_map& slots() const { return slots_; }
  /// By name. Positions and lags are not known.
  const std::map<std::string, group_view>& shards() const { return shards_; }
  /// Why the last read failed; empty if it did not.
  const std::string& last_error() const { return last_error_; }

private:
  std::string get_map_key() const { return get_cluster_prefix(settings_) + "slots"; }
  std::expected<bool, error> apply_entries(std::expected<std::vector<etcd_entry>, error> response);
  void set_slot_map(slot_map map);

  std::unique_ptr<etcd_client> etcd_;
  const replication_options& settings_;
  slot_map slots_;
  std::map<std::string, group_view> shards_;
  std::string last_error_;
  instant next_read_;
  bool polling_ = false;
};

} // namespace troupe
