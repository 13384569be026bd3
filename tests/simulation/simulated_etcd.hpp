#pragma once

#include "broker/failover/etcd_client.hpp"
#include "simulation/event_queue.hpp"

#include <optional>

namespace troupe {

/// A linearizable key-value store with etcd's revisions, leases and space alarm.
class simulated_etcd {
public:
  explicit simulated_etcd(const simulation_context& context) : context_(context) {}

  std::vector<etcd_entry> read_all(std::string_view prefix);
  std::expected<etcd_client::swap_result, error> compare_and_swap(const etcd_entry& entry);
  std::expected<void, error> put(const std::string& key, const std::string& value,
                                 std::int64_t lease);
  void remove(const std::string& key) { contents_.records.erase(key); }
  std::expected<std::int64_t, error> grant_lease(std::chrono::seconds lifetime);
  bool renew_lease(std::int64_t lease);

  void save_backup() { backup_ = contents_; }
  /// Returns whether there was a backup.
  bool restore_backup();

  bool is_down = false;
  bool has_space_alarm = false;

private:
  struct record {
    std::string value;
    std::int64_t revision = 0;
    std::int64_t lease = 0;
  };
  struct lease_state {
    simulated_time lifetime;
    simulated_time expires_at;
  };
  struct contents {
    std::map<std::string, record> records;
    std::map<std::int64_t, lease_state> leases;
    std::int64_t revision = 1;
  };

  void expire_leases();

  const simulation_context& context_;
  contents contents_;
  std::optional<contents> backup_;
  std::int64_t last_lease_ = 0;
};

} // namespace troupe
