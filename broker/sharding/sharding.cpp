#include "broker/sharding/sharding.hpp"

#include "broker/failover/replica_group.hpp"
#include "broker/replication/replication.hpp"
#include "broker/sharding/unowned_keys.hpp"

#include <spdlog/spdlog.h>

namespace troupe {

namespace {

constexpr std::chrono::seconds unowned_scan_interval{5};

} // namespace

sharding::sharding(const options& settings, event_loop& loop, keyspace_directory& keyspace,
                   channel_actors& channels, replication& roles, replica_group& group,
                   std::unique_ptr<etcd_client> etcd)
    : registry(std::move(etcd), settings), router(settings, registry, group),
      layout(loop, registry, roles.peers()),
      bus(settings, keyspace.commits(), channels, loop, roles.time(), registry, group),
      settings_(settings), keyspace_(keyspace), loop_(loop) {
  group.add_leader_listener([this](const auto& /*new_leader*/) { scanned_version_ = 0; });
}

void sharding::tick(instant now) {
  registry.tick(now);
  bus.tick();
  scan_unowned_keys(now);
}

void sharding::scan_unowned_keys(instant now) {
  const slot_map& slots = registry.slots();
  if (keyspace_.is_loading())
    scanned_version_ = 0;
  if (keyspace_.is_loading() || is_scanning_ || slots.empty())
    return;
  if (scanned_version_ != slots.version() || (unowned_key_count_ > 0 && now >= next_scan_at_)) {
    is_scanning_ = true;
    scanned_version_ = slots.version();
    next_scan_at_ = now + unowned_scan_interval;
    count_unowned_keys(
        loop_, keyspace_.data(), slots.get_ranges(settings_.shard), [this](std::size_t key_count) {
          is_scanning_ = false;
          if (std::exchange(unowned_key_count_, key_count) == 0 && key_count > 0)
            spdlog::warn("{} keys belong to other shards' slots or to databases other "
                         "than 0, and clients cannot reach them in cluster mode",
                         key_count);
        });
  }
}

void sharding::verify_slot_range(slot_range range, pending_reply caller) {
  count_unowned_keys(loop_, keyspace_.data(), {range}, [caller](std::size_t key_count) {
    caller.send(key_count == 0
                    ? std::expected<void, error>{}
                    : make_error("it holds {} keys of other slots or databases", key_count));
  });
}

} // namespace troupe
