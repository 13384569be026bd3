#pragma once

#include "store/disk/disk.hpp"

#include <optional>

namespace troupe {

inline const std::string member_file_name = "member";

/// The persistent state of a replica group member. A node that has lost this file joins with a new
/// `id`, and is not promoted until it has caught up.
struct member_file {
  std::string id;
  std::string shard;
  /// The store id of the data that this member holds.
  std::uint64_t store_id = 0;
  /// The member follows no leader whose epoch is below this.
  std::uint64_t promised_epoch = 0;
};

std::expected<bool, error> has_member_file(disk& directory);
/// None if the file is missing or corrupt.
std::expected<std::optional<member_file>, error> read_member_file(disk& directory);
/// Replaces the file atomically and durably.
std::expected<void, error> write_member_file(disk& directory, const member_file& member);

} // namespace troupe
