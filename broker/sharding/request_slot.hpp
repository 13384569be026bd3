#pragma once

#include "broker/sharding/key_slot.hpp"
#include "store/command/command_table.hpp"

namespace troupe {

/// Checks that all keys of a request or transaction hash to the same slot.
class request_slot {
public:
  /// Adds a request's keys, and returns false if they span more than one slot.
  [[nodiscard]] bool add(const command_entry& spec, arguments args);

  /// Empty if there are no keys.
  std::optional<slot_number> slot;
};

} // namespace troupe
