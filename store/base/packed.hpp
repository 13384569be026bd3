#pragma once

#include "store/base/bytes.hpp"
#include "store/base/varint.hpp"

#include <cstddef>
#include <cstdint>
#include <string_view>

// A packed string is its length, seven bits to a byte with the lowest first, then its bytes.

namespace troupe {

constexpr std::size_t varint_size(std::uint64_t value) {
  std::size_t size = 1;
  for (; value >= 0x80; value >>= 7)
    ++size;
  return size;
}

inline char* put_varint(char* to, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7)
    *to++ = static_cast<char>(value | 0x80);
  *to++ = static_cast<char>(value);
  return to;
}

/// Reads a number that we wrote ourselves, and moves `from` past it.
inline std::uint64_t take_varint(const char*& from) {
  return decode_varint([&from](unsigned /*shift*/) { return static_cast<unsigned char>(*from++); });
}

constexpr std::size_t packed_size(std::string_view text) {
  return varint_size(text.size()) + text.size();
}

inline char* put_packed(char* to, std::string_view text) {
  return put(put_varint(to, text.size()), text);
}

/// Reads a string that we packed ourselves, and moves `from` past it.
inline std::string_view take_packed(const char*& from) {
  const std::size_t size = take_varint(from);
  from += size;
  return {from - size, size};
}

} // namespace troupe
