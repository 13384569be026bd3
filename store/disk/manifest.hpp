#pragma once

#include "store/disk/disk.hpp"

#include <optional>

namespace troupe {

inline const std::string manifest_name = "manifest";

/// The files that a data directory must hold.
///
/// Invariant: a file is durable before the manifest names it, and a segment is named before a
/// record is written to it. A snapshot makes the segments before its own obsolete, so removing
/// those needs no update.
struct manifest {
  bool operator==(const manifest&) const = default;

  std::string encode() const;
  /// The first required file that `names` lacks, if the log continues in `start_segment`.
  std::optional<std::string> find_missing_file(std::span<const std::string> names,
                                               std::uint64_t start_segment) const;

  /// Written by `troupe backup`; no server has used the directory yet.
  bool is_backup = false;
  bool has_snapshot = false;
  /// Both are zero if there is no log.
  std::uint64_t first_segment = 0;
  std::uint64_t last_segment = 0;
};

/// Whether `directory` has a snapshot, a segment or a manifest.
std::expected<bool, error> holds_data(disk& directory);

/// None if the file is missing or corrupt.
std::expected<std::optional<manifest>, error> read_manifest(disk& directory);
/// Makes the manifest name exactly the files that exist. Only for a directory known to be complete.
std::expected<void, error> rebuild_manifest(disk& directory);
/// Call after a snapshot is published.
std::expected<void, error> add_snapshot_to_manifest(disk& directory);

/// The name of a required file that has been removed from a running server's directory, if any.
std::expected<std::optional<std::string>, error> find_removed_file(disk& directory);

} // namespace troupe
