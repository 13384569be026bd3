#pragma once

#include <cstdint>
#include <string>

// Coordinates encoded as sorted set scores, in the same format as Redis.

namespace troupe {

/// In degrees.
struct geo_point {
  static constexpr double max_longitude = 180;
  static constexpr double max_latitude = 85.05112878;

  bool is_valid() const;
  double score() const;
  /// Returns the centre of the finest-level cell that `score` encodes.
  static geo_point from_score(double score);
  /// The standard geohash of eleven characters, the last of which is always 0.
  std::string geohash() const;

  double longitude = 0;
  double latitude = 0;
};

/// A cell in a grid of 2^level columns and rows. The points in a cell have a contiguous score
/// range.
struct geo_cell {
  static constexpr int finest_level = 26;

  static geo_cell from_point(geo_point point, int level);

  /// The grid wraps around in both directions.
  geo_cell get_neighbour(int east, int north) const;
  geo_point south_west() const;
  geo_point north_east() const;
  std::uint64_t first_score() const;
  std::uint64_t end_score() const;

  bool operator==(const geo_cell&) const = default;

  std::uint32_t column;
  std::uint32_t row;
  int level;
};

} // namespace troupe
