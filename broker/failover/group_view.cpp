#include "broker/failover/group_view.hpp"

#include <algorithm>

namespace troupe {

std::size_t group_view::count_down_nodes() const {
  return std::ranges::count(members, false, &member_view::is_up);
}

std::optional<std::string> group_view::describe_degradation() const {
  const auto describe_count = [this](std::size_t count, std::string_view state) {
    return fmt::format("{} of the {} nodes of shard '{}' {} {}", count, members.size(), shard,
                       count == 1 ? "is" : "are", state);
  };
  if (const std::size_t down_count = count_down_nodes(); down_count > 0)
    return describe_count(down_count, "down");
  if (const auto behind_count = std::ranges::count(members, false, &member_view::in_sync))
    return describe_count(behind_count, "not in sync");
  if (!self.empty() && (!is_etcd_reachable || !is_etcd_writable))
    return fmt::format("etcd is {}, so no failed node can be replaced", get_etcd_status());
  return std::nullopt;
}

} // namespace troupe
