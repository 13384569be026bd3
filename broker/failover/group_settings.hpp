#pragma once

#include "broker/replication/messages.hpp"

namespace troupe {

/// With each heartbeat that it receives, a replica promises not to lead for this long. It is not
/// configurable, because a restarted node must know what it may have promised.
constexpr std::chrono::microseconds leader_lease = std::chrono::seconds{2};
/// The maximum time for which a leader promises to acknowledge no write without a given replica.
constexpr std::chrono::microseconds replica_lease = std::chrono::seconds{1};
constexpr std::chrono::milliseconds heartbeat_interval{100};

/// The part of `lease` that its holder may rely on, since its clock may be slower than the
/// grantor's.
constexpr std::chrono::microseconds apply_clock_margin(std::chrono::microseconds lease) {
  return lease * 9 / 10;
}

struct group_settings {
  /// How long a replica may lag or be silent before it is removed from the in-sync set.
  std::chrono::microseconds get_max_replica_lag() const { return timeout / 3; }

  /// The minimum number of nodes that must have a write on disk.
  std::size_t min_copies = 2;
  /// How long a leader may fail to serve before an election starts.
  std::chrono::microseconds timeout = std::chrono::milliseconds{2500};
  /// This node's `replica-priority`.
  std::int64_t priority = default_priority;
};

/// The state of a node's own log, as input to `member_rules`.
struct log_summary {
  /// False while the data is being loaded or replaced. The other fields are then invalid.
  bool ready = false;
  /// The epoch of the last term.
  std::uint64_t epoch = 0;
  log_position last = 0;
  log_position synced = 0;
  bool has_data = false;
  /// The origin of the last term.
  std::uint64_t origin = 0;
  std::uint64_t state_version = 0;
  /// Whether new data is rejected, and whether it soon will be.
  bool is_disk_full = false;
  bool is_space_short = false;
};

} // namespace troupe
