#include "broker/commands/cluster/cluster_view.hpp"

#include "broker/failover/replica_group.hpp"
#include "broker/replication/replication.hpp"
#include "broker/sharding/sharding.hpp"

namespace troupe {

namespace {

shard_view build_shard_view(const cluster_status_sources& sources, group_view view) {
  shard_view shard{std::move(view)};
  std::erase_if(shard.members,
                [](const member_view& member) { return member.address.host.empty(); });
  std::ranges::stable_partition(shard.members, &member_view::is_leader);
  if (const sharding* cluster = sources.cluster)
    shard.slots = cluster->registry.slots().get_ranges(shard.shard);
  return shard;
}

} // namespace

shard_view get_own_shard(const cluster_status_sources& sources) {
  return build_shard_view(sources, sources.group->get_view());
}

std::vector<shard_view> list_known_shards(const cluster_status_sources& sources,
                                          bool with_slotless) {
  std::vector<shard_view> shards{get_own_shard(sources)};
  const sharding* cluster = sources.cluster;
  if (cluster == nullptr)
    return shards;
  std::map<std::string, group_view> others = cluster->registry.shards();
  for (const auto& [slots, name] : cluster->registry.slots().ranges())
    others.try_emplace(name, group_view{.shard = name});
  others.erase(sources.settings.shard);
  for (auto& [name, view] : others)
    if (shard_view other = build_shard_view(sources, std::move(view));
        with_slotless || !other.slots.empty())
      shards.push_back(std::move(other));
  std::ranges::sort(shards, {}, &shard_view::shard);
  return shards;
}

} // namespace troupe
