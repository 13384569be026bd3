#pragma once

#include "broker/failover/group_view.hpp"

namespace troupe {

struct sentinel_event {
  std::string_view channel;
  std::string message;
};

/// The events that Redis Sentinel would publish for a group that changed from `before` to `after`.
std::vector<sentinel_event> find_sentinel_events(const group_view& before, const group_view& after);

} // namespace troupe
