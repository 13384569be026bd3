#pragma once

#include "broker/commands/parsing.hpp"
#include "store/types/bitmap_key.hpp"

namespace troupe {

inline error make_bit_offset_error() {
  return error{"bit offset is not an integer or out of range"};
}

/// Parses an offset in multiples of `unit` bits. Returns it in bits, below `max_bitmap_bits`.
inline std::expected<std::uint64_t, error> parse_bit_offset(std::string_view text,
                                                            unsigned unit = 1) {
  const auto offset_units = static_cast<std::uint64_t>(to_integer(text).value_or(-1));
  if (offset_units >= max_bitmap_bits || offset_units * unit >= max_bitmap_bits)
    return make_bit_offset_error();
  return offset_units * unit;
}

} // namespace troupe
