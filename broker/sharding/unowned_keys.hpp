#pragma once

#include "actors/runtime/event_loop.hpp"
#include "broker/sharding/key_slot.hpp"

#include <vector>

namespace troupe {

class dataset;

/// Counts the keys that would be unreachable in cluster mode if this shard owned `owned`: those of
/// other slots, and of databases other than 0. It scans one segment per loop iteration.
void count_unowned_keys(event_loop& loop, dataset& data, std::vector<slot_range> owned,
                        std::move_only_function<void(std::size_t)> on_complete);

} // namespace troupe
