#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

// Bit operations on dense bytes. Bit 0 is the most significant bit of the first byte.

namespace troupe {

/// The values are stored on disk.
enum class bit_operation : std::uint8_t { conjunction, disjunction, exclusive, negation };

/// The half-open bit range [first, end).
struct bit_range {
  std::uint64_t first = 0;
  std::uint64_t end = 0;
};

constexpr unsigned get_bit_mask(std::uint64_t bit) {
  return 0x80U >> bit % 8;
}

inline bool test_bit(std::string_view bytes, std::uint64_t bit) {
  return (bytes[bit / 8] & get_bit_mask(bit)) != 0;
}

std::uint64_t count_ones(std::string_view bytes);
/// For this function and `find_bit`, `range` must be non-empty and within `bytes`.
std::uint64_t count_ones(std::string_view bytes, bit_range range);
std::optional<std::uint64_t> find_bit(std::string_view bytes, bool value, bit_range range);

/// Writes `size` bytes. `to` may be `left`. A negation does not use `right`'s values.
void combine_bytes(bit_operation operation, char* to, const char* left, const char* right,
                   std::size_t size);

} // namespace troupe
