#include "store/rdb/input.hpp"

#include "store/base/numbers.hpp"

#include <lzf.h>

namespace troupe::rdb {

namespace {

/// Three bytes of LZF stand for at most 264.
constexpr std::uint64_t max_compression = 88;

} // namespace

std::int64_t cursor::integer(std::size_t width) {
  std::int64_t high = 0;
  put(reinterpret_cast<char*>(&high) + sizeof(high) - width, take(width));
  return high >> (8 * (sizeof(high) - width));
}

std::uint64_t input::length() {
  const std::uint8_t first = byte();
  if (first < length_14)
    return first;
  if (first < length_32)
    return (first - length_14) << 8 | byte();
  require(first <= length_64, "a length has an unknown form");
  return first == length_32 ? big_endian<std::uint32_t>() : big_endian<std::uint64_t>();
}

std::string_view input::read_encoded_string() {
  if (peek() < integer_8 || peek() > compressed)
    return take(length());
  const std::uint8_t form = byte();
  return form == compressed ? decompress()
                            : format_integer(integer(std::size_t{1} << (form - integer_8)));
}

std::string_view input::decompress() {
  const std::uint64_t packed_size = length();
  const std::uint64_t size = length();
  const std::string_view packed = take(packed_size);
  require(size > 0 && size <= packed_size * max_compression &&
              std::max(size, packed_size) <= UINT32_MAX,
          "a compressed string has an impossible length");
  charge(size);
  auto* text = static_cast<char*>(string_arena_.allocate(size, 1));
  require(lzf_decompress(packed.data(), packed_size, text, size) == size,
          "a compressed string does not decompress");
  return {text, size};
}

std::string_view input::format_integer(std::int64_t number) {
  const number_text text{number};
  const std::string_view digits = text;
  auto* copy = static_cast<char*>(string_arena_.allocate(digits.size(), 1));
  return {copy, put(copy, digits)};
}

void input::request_memory() {
  granted_bytes_ = charged_bytes_ + grant_bytes;
  if (!has_memory_(charged_bytes_))
    throw unsupported_data_error{fmt::format(
        "the value needs more memory than is available: at least {} bytes", charged_bytes_)};
}

void input::release() {
  string_arena_.release();
  charged_bytes_ = 0;
  granted_bytes_ = grant_bytes;
}

} // namespace troupe::rdb
