#pragma once

#include "broker/commands/parsing.hpp"
#include "store/types/geo_search.hpp"

namespace troupe {

std::expected<geo_point, error> parse_point(std::string_view longitude, std::string_view latitude);
/// Returns the number of meters in the unit `name`.
std::expected<double, error> parse_unit(std::string_view name);

void reply_point(reply_sink& reply, geo_point point);
/// Writes `distance` as text with four decimal places.
void reply_distance(reply_sink& reply, double distance);

} // namespace troupe
