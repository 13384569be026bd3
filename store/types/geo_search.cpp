#include "store/types/geo_search.hpp"

#include <absl/container/inlined_vector.h>

#include <cmath>
#include <numbers>

namespace troupe {

namespace {

constexpr double earth_radius_meters = 6372797.560856;
constexpr double half_equator_meters = 20037726.37;
constexpr double radians_per_degree = std::numbers::pi / 180;

double to_radians(double degrees) {
  return degrees * radians_per_degree;
}

double get_latitude_distance(geo_point from, geo_point to) {
  return earth_radius_meters * std::abs(to_radians(to.latitude) - to_radians(from.latitude));
}

std::optional<double> get_distance_if_inside(const geo_area& area, geo_point point) {
  // The tolerance keeps this early test from rejecting a point that the full formula accepts.
  const double tolerance = area.is_box ? 0 : 1e-6 * (area.half_height + 1);
  if (get_latitude_distance(point, area.center) > area.half_height + tolerance)
    return std::nullopt;
  if (area.is_box &&
      get_distance_meters(point, {area.center.longitude, point.latitude}) > area.half_width)
    return std::nullopt;
  const double meters = get_distance_meters(area.center, point);
  return area.is_box || meters <= area.half_width ? std::optional{meters} : std::nullopt;
}

/// A level at which a cell and its neighbours are likely to cover the area.
int estimate_level(const geo_area& area) {
  double radius = area.is_box ? std::hypot(area.half_width, area.half_height) : area.half_width;
  int level = -1;
  for (; radius < half_equator_meters && level < 2 * geo_cell::finest_level; radius *= 2)
    ++level;
  const double latitude = std::abs(area.center.latitude); // Cells narrow toward the poles.
  return std::clamp(level - (latitude > 66 ? 1 : 0) - (latitude > 80 ? 1 : 0), 1,
                    geo_cell::finest_level);
}

absl::InlinedVector<geo_cell, 9> get_covering_cells(const geo_area& area) {
  const auto [longitude, latitude] = area.center;
  const double latitude_delta = area.half_height / earth_radius_meters / radians_per_degree;
  const double longitude_delta = area.half_width / earth_radius_meters /
                                 std::cos(to_radians(std::abs(latitude) + latitude_delta)) /
                                 radians_per_degree;
  const geo_point low{longitude - longitude_delta, latitude - latitude_delta};
  const geo_point high{longitude + longitude_delta, latitude + latitude_delta};

  geo_cell center_cell = geo_cell::from_point(area.center, estimate_level(area));
  if (center_cell.level > 1 &&
      (center_cell.get_neighbour(0, 1).north_east().latitude < high.latitude ||
       center_cell.get_neighbour(0, -1).south_west().latitude > low.latitude ||
       center_cell.get_neighbour(1, 0).north_east().longitude < high.longitude ||
       center_cell.get_neighbour(-1, 0).south_west().longitude > low.longitude))
    center_cell = geo_cell::from_point(area.center, center_cell.level - 1);

  const auto intersects_area = [&](int east, int north) {
    return !(east < 0 && center_cell.south_west().longitude < low.longitude) &&
           !(east > 0 && center_cell.north_east().longitude > high.longitude) &&
           !(north < 0 && center_cell.south_west().latitude < low.latitude) &&
           !(north > 0 && center_cell.north_east().latitude > high.latitude);
  };
  constexpr std::pair<int, int> neighbours[] = {{0, 0}, {0, 1},  {0, -1}, {1, 0},  {-1, 0},
                                                {1, 1}, {-1, 1}, {1, -1}, {-1, -1}};
  absl::InlinedVector<geo_cell, 9> cells;
  for (const auto& [east, north] : neighbours)
    if (const geo_cell cell = center_cell.get_neighbour(east, north);
        (center_cell.level == 1 || intersects_area(east, north)) &&
        std::ranges::count(cells, cell) == 0)
      cells.push_back(cell);
  return cells;
}

} // namespace

double get_distance_meters(geo_point from, geo_point to) {
  const double east = std::sin((to_radians(to.longitude) - to_radians(from.longitude)) / 2);
  if (east == 0)
    return get_latitude_distance(from, to);
  const double north = std::sin((to_radians(to.latitude) - to_radians(from.latitude)) / 2);
  const double haversine = north * north + std::cos(to_radians(from.latitude)) *
                                               std::cos(to_radians(to.latitude)) * east * east;
  return 2 * earth_radius_meters * std::asin(std::sqrt(std::min(haversine, 1.0)));
}

std::vector<geo_match> find_in_area(const zset_key& members, const geo_area& area,
                                    std::size_t limit) {
  std::vector<geo_match> found;
  for (const geo_cell& cell : get_covering_cells(area)) {
    const auto first = static_cast<double>(cell.first_score());
    const auto end = static_cast<double>(cell.end_score());
    std::size_t rank = members.count_scores([&](double score) { return score < first; });
    // Most cells hold few members, so reading past the end costs less than searching for it.
    bool is_inside = true;
    for (std::size_t step = 4; is_inside && rank < members.size() && found.size() < limit;
         step = std::min<std::size_t>(2 * step, 64)) {
      const rank_range ranks{rank, std::min(members.size() - rank, step)};
      members.walk(ranks, false, [&](scored_member member) {
        is_inside = member.score < end;
        if (is_inside && found.size() < limit)
          if (const auto meters = get_distance_if_inside(area, geo_point::from_score(member.score)))
            found.push_back({member, *meters});
      });
      rank += ranks.count;
    }
  }
  return found;
}

} // namespace troupe
