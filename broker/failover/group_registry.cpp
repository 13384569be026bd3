#include "broker/failover/group_registry.hpp"

#include <spdlog/spdlog.h>

namespace troupe {

using namespace std::chrono_literals;

namespace {

constexpr auto read_interval = 250ms;
constexpr auto member_lease_ttl = 3s;
constexpr auto write_check_interval = 2s;
constexpr auto etcd_retry_delay = 100ms;
constexpr auto etcd_warning_interval = 10s;

} // namespace

group_registry::group_registry(etcd_client& etcd, const clock& time,
                               const replication_options& settings, node_id self,
                               node_address address, listener& owner)
    : etcd_(etcd), clock_(time), settings_(settings), self_(std::move(self)),
      address_(std::move(address)), started_at_(time.now()), owner_(owner) {}

node_record group_registry::get_own_record() const {
  return {address_, settings_.replica_priority,
          static_cast<std::uint16_t>(settings_.sentinel_port)};
}

instant group_registry::get_last_listed_time(const node_id& id) const {
  const auto found = listed_times_.find(id);
  return found != listed_times_.end() ? found->second : started_at_;
}

void group_registry::tick(bool eager) {
  const instant now = clock_.now();
  if (now < backoff_until_)
    return;
  if (!is_reading_ && (eager || now >= next_read_))
    read();
  if (has_unique_id_ && !is_renewing_ && ((!is_listed_ && is_writable_) || now >= next_renewal_))
    renew_member_key();
}

template <class T>
bool group_registry::record_result(const std::expected<T, error>& result) {
  const instant now = clock_.now();
  if (!result) {
    backoff_until_ = now + etcd_retry_delay;
    if (now >= next_warning_at_) {
      spdlog::warn("etcd: {}", result.error().message());
      next_warning_at_ = now + etcd_warning_interval;
      has_error_ = true;
    }
  } else if (is_listed_ && std::exchange(has_error_, false)) {
    spdlog::info("etcd is reachable again");
  }
  return bool{result};
}

void group_registry::read() {
  is_reading_ = true;
  next_read_ = clock_.now() + read_interval;
  etcd_.read_all(get_shard_prefix(settings_),
                 [this](std::expected<std::vector<etcd_entry>, error> entries) {
                   is_reading_ = false;
                   if (!record_result(apply_entries(std::move(entries))))
                     return;
                   owner_.on_state(record_.state, record_.leader_address);
                   if (clock_.now() >= next_write_check_)
                     check_writable();
                   if (is_writable_ && !is_updating_roster_)
                     update_roster();
                 });
}

std::expected<shard_record, error>
group_registry::parse(std::span<const etcd_entry> entries) const {
  return TRY(parse_shards(settings_, entries))[settings_.shard];
}

std::expected<void, error>
group_registry::apply_entries(std::expected<std::vector<etcd_entry>, error> response) {
  std::vector<etcd_entry> entries = TRY(std::move(response));
  if (entries != entries_) {
    record_ = TRY(parse(entries));
    nodes_ = record_.get_known_nodes();
    entries_ = std::move(entries);
    std::erase_if(listed_times_, [this](const auto& item) { return !nodes_.contains(item.first); });
  }
  const auto own = record_.members.find(self_);
  has_unique_id_ = own == record_.members.end() || own->second.address == address_;
  if (!has_unique_id_)
    return make_error("the node at {} has the same id as this one, {}. If this data directory is a "
                      "copy of that node's, remove the file 'member' from it.",
                      own->second.address.to_string(), self_);
  is_listed_ &= own != record_.members.end() && own->second == get_own_record();
  for (const auto& [id, node] : record_.members)
    listed_times_[id] = clock_.now();
  return {};
}

void group_registry::check_writable() {
  if (std::exchange(is_checking_writes_, true))
    return;
  // No key has this revision, but etcd applies its quota and permissions before it compares.
  etcd_.compare_and_swap(
      {get_shard_prefix(settings_) + "write-check", "", INT64_MAX},
      [this](const std::expected<etcd_client::swap_result, error>& result) {
        is_checking_writes_ = false;
        next_write_check_ = clock_.now() + (result ? write_check_interval : read_interval);
        if (std::exchange(is_writable_, bool{result}) != is_writable_)
          result
              ? spdlog::info("etcd accepts writes again")
              : spdlog::warn("etcd does not accept writes, so no failed node can be replaced: {}",
                             result.error().message());
        owner_.on_write_check(is_writable_);
      });
}

void group_registry::update_roster() {
  const auto on_complete = [this](const std::expected<void, error>& result) {
    is_updating_roster_ = false;
    record_result(result);
  };
  const node_record own = get_own_record();
  const auto stored = record_.roster.find(self_);
  const auto replaced = std::ranges::find_if(record_.roster, [&](const auto& item) {
    return item.second.address == address_ && item.first != self_ &&
           record_.is_replaced(item.first);
  });
  if (stored == record_.roster.end() || stored->second != own) {
    is_updating_roster_ = true;
    etcd_.put(get_roster_key(settings_, self_), encode(own), 0, on_complete);
  } else if (replaced != record_.roster.end()) {
    is_updating_roster_ = true;
    remove_from_roster(replaced->first, on_complete);
  }
}

void group_registry::remove_from_roster(const node_id& id, etcd_client::callback<void> callback) {
  etcd_.remove(get_roster_key(settings_, id), [this, id, callback = std::move(callback)](
                                                  std::expected<void, error> removed) mutable {
    if (removed) {
      nodes_.erase(id);
      entries_.clear();
    }
    callback(std::move(removed));
  });
}

void group_registry::renew_member_key() {
  is_renewing_ = true;
  next_renewal_ = clock_.now() + member_lease_ttl / 3;
  if (lease_ == 0) {
    etcd_.grant_lease(member_lease_ttl, [this](std::expected<std::int64_t, error> granted) {
      is_renewing_ = false;
      lease_ = record_result(granted) ? granted.value() : 0;
    });
  } else if (!is_listed_) {
    etcd_.put(get_member_key(settings_, self_), encode(get_own_record()), lease_,
              [this](const std::expected<void, error>& stored) {
                is_renewing_ = false;
                is_listed_ = record_result(stored);
                lease_ = is_listed_ ? lease_ : 0;
              });
  } else {
    etcd_.renew_lease(lease_, [this](std::expected<bool, error> renewed) {
      is_renewing_ = false;
      if (record_result(renewed) && !renewed.value()) {
        lease_ = 0;
        is_listed_ = false;
      }
    });
  }
}

void group_registry::propose(const group_state& next) {
  if (clock_.now() < backoff_until_ || std::exchange(is_proposing_, true))
    return;
  etcd_.compare_and_swap(make_state_entry(settings_, next, address_),
                         [this](std::expected<etcd_client::swap_result, error> swapped) {
                           is_proposing_ = false;
                           if (!record_result(swapped))
                             return;
                           auto read = parse({&swapped.value().current, 1});
                           if (record_result(read))
                             owner_.on_state(read.value().state, read.value().leader_address);
                         });
}

} // namespace troupe
