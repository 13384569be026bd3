#pragma once

#include <cstdint>

namespace troupe {

/// Decodes an unsigned LEB128 integer: seven bits per byte, least significant first.
///
/// `read_byte(shift)` returns the next byte, whose bits start at bit `shift` of the result. For
/// untrusted input it must throw at the end of the input, and if `shift` is 64 or more.
template <class ReadByte>
[[gnu::always_inline]] inline std::uint64_t decode_varint(ReadByte read_byte) {
  std::uint64_t value = read_byte(0U);
  if (value < 0x80) [[likely]]
    return value;
  value &= 0x7f;
  for (unsigned shift = 7;; shift += 7) {
    const std::uint64_t byte = read_byte(shift);
    value |= (byte & 0x7f) << shift;
    if (byte < 0x80)
      return value;
  }
}

} // namespace troupe
