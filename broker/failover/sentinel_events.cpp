#include "broker/failover/sentinel_events.hpp"

#include <algorithm>

namespace troupe {

namespace {

/// The condition for the flag `s_down` in SENTINEL MASTER and SENTINEL REPLICAS.
bool is_flagged_down(const group_view& view, const member_view& node) {
  return node.is_leader ? !view.is_serving && !(view.is_etcd_reachable && node.is_listed)
                        : !node.in_sync || !node.is_listed;
}

std::string format_endpoint(const node_address& address) {
  return fmt::format("{} {}", address.host, address.port);
}

} // namespace

std::vector<sentinel_event> find_sentinel_events(const group_view& before,
                                                 const group_view& after) {
  std::vector<sentinel_event> events;
  if (!before.leader || !after.leader)
    return events;
  const std::string leader_text = fmt::format("{} {}", after.shard, format_endpoint(*after.leader));
  const bool has_switched = before.leader != after.leader;
  if (has_switched)
    events.push_back(
        {"+switch-master", fmt::format("{} {} {}", after.shard, format_endpoint(*before.leader),
                                       format_endpoint(*after.leader))});
  for (const member_view& node : after.members) {
    if (node.address.host.empty())
      continue;
    const auto describe = [&](std::string_view kind, std::string_view name) {
      return fmt::format("{} {} {} @ {}", kind, name, format_endpoint(node.address), leader_text);
    };
    const auto describe_node = [&] {
      return node.is_leader ? "master " + leader_text : describe("slave", node.address.to_string());
    };
    const auto previous = std::ranges::find(before.members, node.id, &member_view::id);
    const bool is_new = previous == before.members.end() || previous->address.host.empty();
    if (is_new && node.id != after.self)
      events.push_back({"+sentinel", describe("sentinel", node.id)});
    if (!node.is_leader && (is_new || has_switched))
      events.push_back({"+slave", describe_node()});
    const bool is_down = is_flagged_down(after, node);
    const bool was_down = !is_new && !has_switched && is_flagged_down(before, *previous);
    if (is_down == was_down)
      continue;
    events.push_back({is_down ? "+sdown" : "-sdown", describe_node()});
    if (node.is_leader)
      events.push_back({is_down ? "+odown" : "-odown", describe_node()});
  }
  return events;
}

} // namespace troupe
