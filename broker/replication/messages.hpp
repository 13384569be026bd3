#pragma once

#include "store/base/clock.hpp"
#include "store/effects/journal.hpp"

#include <set>
#include <string>

// The messages that group members exchange with each other and with etcd. A timestamp is from the
// clock of the node that first sent it, and only that node compares it with other times.

namespace troupe {

/// Forty random hex digits that identify a data directory.
using node_id = std::string;

/// What etcd holds for a group. It changes only by compare-and-swap on `revision`.
struct group_state {
  /// Zero if etcd has none.
  std::int64_t revision = 0;
  std::uint64_t epoch = 0;
  node_id leader;
  /// Includes the leader. Each member has every acknowledged write on disk.
  std::set<node_id> in_sync;
  /// Increases with every change. Unlike `revision`, nodes log it, to detect a restored etcd.
  std::uint64_t version = 0;
};

/// Among the members that can lead, the lowest priority is preferred, except that 0 never leads.
constexpr std::int64_t default_priority = 100;

/// From a leader to a replica, several times a second.
struct heartbeat {
  instant stamp;
  /// The stamp of the replica's last acknowledgement, from which `read_lease` counts.
  instant echo;
  /// For this duration, the leader acknowledges no write without this replica.
  std::chrono::microseconds read_lease{};
  /// The leader is serving clients.
  bool serving = false;
  /// The leader has stepped down, and the receiving replica must start an election immediately.
  bool starts_election = false;
};

/// From a replica to its leader. Both positions are zero while it receives a snapshot.
struct acknowledgement {
  log_position applied = 0;
  log_position synced = 0;
  instant stamp;
  /// The stamp of the last heartbeat, from which the leader's lease counts.
  instant echo;
};

/// A node's reply to REPL.PROBE, which is the input to an election.
struct node_report {
  node_id id;
  std::uint64_t promised_epoch = 0;
  /// The epoch of the last term in its log.
  std::uint64_t epoch = 0;
  log_position position = 0;
  bool has_data = false;
  /// Its data is loaded, its disk works, and it can write to etcd.
  bool is_eligible = false;
  bool has_leader_contact = false;
  /// The origin of the last term in its log.
  std::uint64_t origin = 0;
  std::uint64_t state_version = 0;
  std::int64_t priority = default_priority;
  /// Since it started, a leader has found its log complete.
  bool is_log_verified = false;
  /// Its disk is not nearly full.
  bool has_space = true;
};

} // namespace troupe
