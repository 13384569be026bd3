#include "simulation/simulated_etcd.hpp"

namespace troupe {

namespace {

constexpr std::string_view space_alarm_message = "etcdserver: mvcc: database space exceeded";

} // namespace

void simulated_etcd::expire_leases() {
  std::erase_if(contents_.leases,
                [this](const auto& item) { return item.second.expires_at <= context_.now; });
  std::erase_if(contents_.records, [this](const auto& item) {
    return item.second.lease != 0 && !contents_.leases.contains(item.second.lease);
  });
}

std::vector<etcd_entry> simulated_etcd::read_all(std::string_view prefix) {
  expire_leases();
  std::vector<etcd_entry> entries;
  for (const auto& [key, stored] : contents_.records)
    if (key.starts_with(prefix))
      entries.emplace_back(key, stored.value, stored.revision);
  return entries;
}

std::expected<etcd_client::swap_result, error>
simulated_etcd::compare_and_swap(const etcd_entry& entry) {
  if (has_space_alarm)
    return error{space_alarm_message};
  const auto read = [&] {
    const auto found = contents_.records.find(entry.key);
    return found == contents_.records.end()
               ? etcd_entry{entry.key}
               : etcd_entry{entry.key, found->second.value, found->second.revision};
  };
  const bool matches = read().revision == entry.revision;
  if (matches)
    TRY(put(entry.key, entry.value, 0));
  return etcd_client::swap_result{matches, read()};
}

std::expected<void, error> simulated_etcd::put(const std::string& key, const std::string& value,
                                               std::int64_t lease) {
  expire_leases();
  if (has_space_alarm)
    return error{space_alarm_message};
  if (lease != 0 && !contents_.leases.contains(lease))
    return error{"etcdserver: requested lease not found"};
  contents_.records[key] = {value, ++contents_.revision, lease};
  return {};
}

std::expected<std::int64_t, error> simulated_etcd::grant_lease(std::chrono::seconds lifetime) {
  if (has_space_alarm)
    return error{space_alarm_message};
  contents_.leases[++last_lease_] = {lifetime, context_.now + lifetime};
  return last_lease_;
}

bool simulated_etcd::renew_lease(std::int64_t lease) {
  expire_leases();
  const auto found = contents_.leases.find(lease);
  if (found == contents_.leases.end())
    return false;
  found->second.expires_at = context_.now + found->second.lifetime;
  return true;
}

bool simulated_etcd::restore_backup() {
  if (backup_)
    contents_ = *backup_;
  return backup_.has_value();
}

} // namespace troupe
