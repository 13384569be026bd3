#include "broker/sharding/cluster_registry.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

namespace troupe {

namespace {

constexpr std::chrono::milliseconds layout_read_interval{200};

group_view make_shard_view(const std::string& name, const shard_record& record) {
  const group_state& state = record.state;
  group_view view{.shard = name, .epoch = state.epoch};
  if (state.revision != 0) {
    view.leader = record.leader_address;
    view.is_serving = record.members.contains(state.leader);
  }
  for (const auto& [id, node] : record.get_known_nodes())
    view.members.push_back({.id = id,
                            .address = node.address,
                            .is_leader = id == state.leader,
                            .in_sync = state.in_sync.contains(id),
                            .is_listed = record.members.contains(id),
                            .is_up = record.members.contains(id)});
  return view;
}

} // namespace

void cluster_registry::tick(instant now) {
  if (polling_ || now < next_read_)
    return;
  polling_ = true;
  next_read_ = now + layout_read_interval;
  refresh([this](const std::expected<bool, error>& /*has_map*/) { polling_ = false; });
}

void cluster_registry::refresh(etcd_client::callback<bool> on_complete) {
  etcd_->read_all(get_cluster_prefix(settings_),
                  [this, on_complete = std::move(on_complete)](
                      std::expected<std::vector<etcd_entry>, error> response) mutable {
                    std::expected<bool, error> has_map = apply_entries(std::move(response));
                    if (!has_map && last_error_.empty())
                      spdlog::warn("cannot read the cluster state from etcd: {}",
                                   has_map.error().message());
                    last_error_ = has_map ? "" : has_map.error().message();
                    on_complete(std::move(has_map));
                  });
}

std::expected<bool, error>
cluster_registry::apply_entries(std::expected<std::vector<etcd_entry>, error> response) {
  const std::vector<etcd_entry> entries = TRY(std::move(response));
  const std::map<std::string, shard_record> records = TRY(parse_shards(settings_, entries));
  std::map<std::string, group_view> views;
  for (const auto& [name, record] : records)
    views[name] = make_shard_view(name, record);
  shards_ = std::move(views);

  const auto stored = std::ranges::find(entries, get_map_key(), &etcd_entry::key);
  if (stored == entries.end())
    return false;
  auto map = slot_map::parse(stored->value);
  if (!map)
    return make_error("the key {} cannot be read: {}", get_map_key(), map.error().message());
  set_slot_map(std::move(map).value());
  return true;
}

void cluster_registry::set_slot_map(slot_map map) {
  if (map == slots_)
    return;
  slots_ = std::move(map);
  std::size_t owned = 0;
  for (const slot_range& range : slots_.get_ranges(settings_.shard))
    owned += range.size();
  spdlog::info("Version {} of the slot map assigns {} slots to this shard", slots_.version(),
               owned);
}

void cluster_registry::store_initial_map(slot_map first, etcd_client::callback<bool> on_complete) {
  const etcd_entry map_entry{get_map_key(), first.encode(), 0};
  etcd_->compare_and_swap(map_entry,
                          [this, first = std::move(first), on_complete = std::move(on_complete)](
                              std::expected<etcd_client::swap_result, error> swapped) mutable {
                            if (!swapped)
                              return on_complete(std::move(swapped).error());
                            if (swapped.value().succeeded)
                              set_slot_map(std::move(first));
                            on_complete(swapped.value().succeeded);
                          });
}

} // namespace troupe
