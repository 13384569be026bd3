#include "store/types/geo_cell.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace troupe {

namespace {

/// Entry `n` has alternating runs of 2^n ones and 2^n zeros.
constexpr std::array<std::uint64_t, 6> interleave_masks{
    0x5555'5555'5555'5555, 0x3333'3333'3333'3333, 0x0f0f'0f0f'0f0f'0f0f,
    0x00ff'00ff'00ff'00ff, 0x0000'ffff'0000'ffff, 0x0000'0000'ffff'ffff};

std::uint64_t to_even_bits(std::uint64_t bits) {
#pragma GCC unroll 5
  for (int n = 4; n >= 0; --n)
    bits = (bits | bits << (1 << n)) & interleave_masks[n];
  return bits;
}

std::uint32_t from_even_bits(std::uint64_t bits) {
  bits &= interleave_masks[0];
#pragma GCC unroll 5
  for (int n = 0; n <= 4; ++n)
    bits = (bits | bits >> (1 << n)) & interleave_masks[n + 1];
  return bits;
}

std::uint32_t to_cell_index(double degrees, double limit, int level) {
  return static_cast<std::uint32_t>((degrees + limit) / (2 * limit) * (1 << level));
}

double to_degrees(double index, double limit, int level) {
  return -limit + index / (1 << level) * (2 * limit);
}

} // namespace

bool geo_point::is_valid() const {
  return std::abs(longitude) <= max_longitude && std::abs(latitude) <= max_latitude;
}

double geo_point::score() const {
  return static_cast<double>(geo_cell::from_point(*this, geo_cell::finest_level).first_score());
}

geo_point geo_point::from_score(double score) {
  // ZADD can give a member any score at all.
  const auto bits = static_cast<std::uint64_t>(std::clamp(score, 0.0, 0x1p63));
  const geo_cell cell{from_even_bits(bits >> 1), from_even_bits(bits), geo_cell::finest_level};
  const geo_point low = cell.south_west();
  const geo_point high = cell.north_east();
  return {std::min((low.longitude + high.longitude) / 2, max_longitude),
          std::min((low.latitude + high.latitude) / 2, max_latitude)};
}

std::string geo_point::geohash() const {
  constexpr int level = geo_cell::finest_level;
  const geo_cell cell{to_cell_index(longitude, max_longitude, level),
                      to_cell_index(latitude, 90, level), level};
  const std::uint64_t bits = cell.first_score();
  std::string text(11, '0');
  for (int index = 0; index < 10; ++index)
    text[index] = "0123456789bcdefghjkmnpqrstuvwxyz"[bits >> (2 * level - 5 * (index + 1)) & 0x1f];
  return text;
}

geo_cell geo_cell::from_point(geo_point point, int level) {
  return {to_cell_index(point.longitude, geo_point::max_longitude, level),
          to_cell_index(point.latitude, geo_point::max_latitude, level), level};
}

geo_cell geo_cell::get_neighbour(int east, int north) const {
  const auto step = [&](std::uint32_t index, int delta) {
    return delta == 0 ? index : (index + delta) % (1U << level);
  };
  return {step(column, east), step(row, north), level};
}

geo_point geo_cell::south_west() const {
  return {to_degrees(column, geo_point::max_longitude, level),
          to_degrees(row, geo_point::max_latitude, level)};
}

geo_point geo_cell::north_east() const {
  return {to_degrees(column + 1.0, geo_point::max_longitude, level),
          to_degrees(row + 1.0, geo_point::max_latitude, level)};
}

std::uint64_t geo_cell::first_score() const {
  return (to_even_bits(column) << 1 | to_even_bits(row)) << 2 * (finest_level - level);
}

std::uint64_t geo_cell::end_score() const {
  return first_score() + (std::uint64_t{1} << 2 * (finest_level - level));
}

} // namespace troupe
