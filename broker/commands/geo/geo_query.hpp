#pragma once

#include "broker/commands/geo/geo.hpp"

namespace troupe {

/// The argument syntax: that of GEORADIUS, GEORADIUSBYMEMBER or GEOSEARCH.
enum class geo_form : std::uint8_t { radius, radius_by_member, options };

/// The parsed arguments of GEOSEARCH, GEORADIUS and their variants.
struct geo_query {
  enum class ordering : std::uint8_t { none, nearest_first, farthest_first };

  /// `rest` holds the arguments after the source key. If `locations` does not exist, any member is
  /// accepted as the center.
  static std::expected<geo_query, error> parse(const command_context& context, geo_form form,
                                               const zset_key& locations, arguments rest);

  int detail_count() const { return int{with_distance} + int{with_hash} + int{with_point}; }

  geo_area area;
  /// Meters per unit of the area's dimensions and of the distances in the result.
  double unit = 1;
  ordering order = ordering::none;
  std::optional<std::size_t> count;
  /// Return the first `count` matches found instead of the nearest.
  bool any = false;
  bool with_distance = false;
  bool with_hash = false;
  bool with_point = false;
  std::optional<std::string_view> destination;
  bool stores_distance = false;
};

/// Visits the destination of GEORADIUS or GEORADIUSBYMEMBER, if it has one.
void visit_radius_destination(arguments args, key_visitor visit);

} // namespace troupe
