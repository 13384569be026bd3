#pragma once

#include "store/base/clock.hpp"
#include "store/base/memory_charge.hpp"
#include "store/command/stored_request.hpp"

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace troupe {

class file;

/// The commands queued since MULTI.
struct transaction {
  std::vector<stored_request> queued;
  memory_charge memory;
  /// A command could not be queued, so EXEC will fail.
  bool is_aborted = false;
  /// That command's error, for a native EXEC, whose commands have no replies of their own.
  std::optional<error> abort_reason;
};

/// What CLIENT TRACKING was asked for.
struct tracking_options {
  /// The client that gets the invalidations instead, or 0.
  std::uint64_t redirect = 0;
  bool broadcast = false;
  bool opt_in = false;
  bool opt_out = false;
  bool no_loop = false;
  /// CLIENT CACHING has spoken for the next command.
  bool caching_given = false;
  bool redirect_broken = false;
  std::set<std::string, std::less<>> prefixes;
};

/// What a client's own commands have set, and what CLIENT LIST shows.
struct client_attributes {
  instant last_active;
  const command_entry* last_command = nullptr;
  std::string name;
  std::string library_name;
  std::string library_version;
  bool authenticated = false;
  bool monitoring = false;
  bool is_replica = false;
  /// It has sent READONLY, so a shard's replica answers its reads instead of redirecting them.
  bool reads_replicas = false;
  bool no_evict = false;
  bool no_touch = false;
  std::unique_ptr<tracking_options> tracking;
  std::optional<transaction> multi;
  /// The snapshot that SNAPSHOT.READ is in the middle of.
  std::shared_ptr<file> snapshot_being_read;
  /// How many of the coming commands get no reply, the running one included.
  std::uint64_t muted_replies = 0;
};

} // namespace troupe
