#include "broker/sharding/slot_router.hpp"

#include "broker/failover/replica_group.hpp"
#include "broker/replication/replication.hpp"
#include "scripting/script_flags.hpp"

namespace troupe {

namespace {

error make_cross_slot_error() {
  return {errc::cross_slot, "Keys in request don't hash to the same slot"};
}

error make_unserved_slot_error() {
  return {errc::cluster_down, "Hash slot not served"};
}

/// A replica accepts subscriptions to a shard channel, but publishing requires the leader.
bool needs_leader(const client& caller, const command_spec& spec) {
  if (spec.is(flag::pubsub))
    return !spec.is(flag::connection);
  return spec.is(flag::write | flag::may_write) || !caller.reads_replicas;
}

} // namespace

slot_router::slot_router(const options& settings, const cluster_registry& registry,
                         replica_group& group)
    : settings_(settings), registry_(registry), group_(group) {
  group.add_leader_listener([this](const node_address& new_leader) { own_leader_ = new_leader; });
}

std::expected<void, error> slot_router::admit(const client& caller, const command_entry& spec,
                                              arguments args) const {
  if (caller.multi && spec.is(flag::runs_transaction))
    return route_transaction(caller);
  request_slot keys;
  if (!keys.add(spec, args))
    return make_cross_slot_error();
  return route(keys.slot, needs_leader(caller, spec));
}

std::expected<void, error> slot_router::route_transaction(const client& caller) const {
  request_slot keys;
  bool for_leader = false;
  for (const stored_request& request : caller.multi->queued) {
    if (!keys.add(request.spec(), request.args()))
      return make_cross_slot_error();
    for_leader |= needs_leader(caller, request.spec());
  }
  return route(keys.slot, for_leader);
}

std::expected<void, error> slot_router::route(std::optional<slot_number> slot,
                                              bool for_leader) const {
  if (!slot)
    return {};
  if (registry_.slots().empty())
    return make_unserved_slot_error();
  const std::string& owner = registry_.slots().get_owner(*slot);
  const bool is_own = owner == settings_.shard;
  if (is_own && (!for_leader || group_.is_leader()))
    return {};
  const auto known = registry_.shards().find(owner);
  std::optional<node_address> leader = own_leader_;
  if (!is_own)
    leader = known != registry_.shards().end() ? known->second.leader : std::nullopt;
  if (!leader)
    return make_unserved_slot_error();
  if (*leader == get_announced_address(settings_))
    return make_leader_change_error();
  return error{errc::moved, fmt::format("{} {}:{}", *slot, leader->host, leader->port)};
}

std::expected<void, error> slot_router::begin_script(const command_context& context,
                                                     const script_flags& flags) {
  if (flags.no_cluster())
    return error{"Can not run script on cluster, 'no-cluster' flag is set."};
  script_slot_.reset();
  if (!flags.allows_cross_slot_keys())
    std::ignore = script_slot_.emplace().add(context.spec, context.args);
  return {};
}

std::expected<void, error> slot_router::admit_in_script(const command_entry& spec, arguments args) {
  request_slot keys;
  const bool is_single_slot = keys.add(spec, args);
  if (is_single_slot && !route(keys.slot, spec.is(flag::pubsub)))
    return error{"Script attempted to access a non local key in a cluster node"};
  if (!is_single_slot ||
      (script_slot_ && keys.slot && script_slot_->slot.value_or(*keys.slot) != keys.slot))
    return error{"Script attempted to access keys that do not hash to the same slot"};
  if (script_slot_ && keys.slot)
    script_slot_ = keys;
  return {};
}

} // namespace troupe
