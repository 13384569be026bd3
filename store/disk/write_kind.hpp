#pragma once

#include <cstdint>

namespace troupe {

/// The effect of a write on the size of the data. As the disk fills, kinds are rejected in the
/// order in which they are declared.
enum class write_kind : std::uint8_t {
  /// Adds data.
  grows,
  /// Stores the result of a job that has already run.
  stores_result,
  /// Starts as `drains` and may add data afterwards, as a script can.
  may_grow,
  /// Consumes, updates or removes data.
  drains,
  /// Only deletes whole keys.
  deletes,
};

} // namespace troupe
