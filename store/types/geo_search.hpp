#pragma once

#include "store/types/geo_cell.hpp"
#include "store/types/zset_key.hpp"

#include <vector>

namespace troupe {

/// Returns the great-circle distance in meters.
double get_distance_meters(geo_point from, geo_point to);

/// A circle or a box around a point.
struct geo_area {
  geo_point center;
  /// From the center to the edge, in meters. Both are a circle's radius.
  double half_width = 0;
  double half_height = 0;
  bool is_box = false;
};

struct geo_match {
  scored_member member;
  double meters;
};

/// Up to `limit` members inside the area, in the order in which Redis finds them.
std::vector<geo_match> find_in_area(const zset_key& members, const geo_area& area,
                                    std::size_t limit);

} // namespace troupe
