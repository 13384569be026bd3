#pragma once

#include "store/base/bytes.hpp"

#include <bit>
#include <cstdint>
#include <string_view>

namespace troupe {

/// A view of a block of ascending integers of equal width (1 to 8 bytes), after a header that
/// stores the width.
class packed_integers {
public:
  /// The top bit is set, which distinguishes it from the count that starts `packed_fields`.
  using header = std::uint16_t;

  static bool is_encoding_of(std::string_view block) {
    return !block.empty() && (load<header>(block.data()) & marker) != 0;
  }

  static std::size_t get_min_width(std::int64_t value) {
    return std::bit_width(static_cast<std::uint64_t>(value < 0 ? ~value : value)) / 8 + 1;
  }
  static std::size_t get_offset(std::size_t rank, std::size_t width) {
    return sizeof(header) + rank * width;
  }
  static void write_header(char* block, std::size_t width) {
    store(block, static_cast<header>(marker | width));
  }
  static void write(char* to, std::int64_t value, std::size_t width) {
    std::memcpy(to, &value, width);
  }

  /// An empty block has no integers.
  explicit packed_integers(std::string_view block)
      : block_(block.data()), width_(block.empty() ? 0 : load<header>(block_) & ~marker),
        size_(block.empty() ? 0
                            : static_cast<std::uint32_t>(block.size() - sizeof(header)) / width_) {}

  std::size_t size() const { return size_; }
  std::size_t width() const { return width_; }

  std::int64_t at(std::size_t rank) const {
    // Use one 8-byte load that ends with the integer, unless it would start before the block.
    const std::size_t end = get_offset(rank + 1, width_);
    std::uint64_t bits = 0;
    if (end >= sizeof(bits))
      bits = load<std::uint64_t>(block_ + end - sizeof(bits));
    else
      for (std::size_t byte = end - width_; byte < end; ++byte)
        bits = bits >> 8 | std::uint64_t{static_cast<unsigned char>(block_[byte])} << 56;
    return static_cast<std::int64_t>(bits) >> (64 - 8 * width_);
  }

  struct search_result {
    std::size_t rank; // How many integers are smaller.
    bool found;
  };

  search_result find(std::int64_t value) const {
    if (size_ == 0)
      return {0, false};
    std::size_t rank = 0;
    for (std::size_t remaining = size_; remaining > 1; remaining -= remaining / 2)
      rank += at(rank + remaining / 2) <= value ? remaining / 2 : 0;
    return {rank + (at(rank) < value), at(rank) == value};
  }

private:
  static constexpr header marker = 0x8000;

  const char* block_;
  std::uint32_t width_;
  std::uint32_t size_;
};

} // namespace troupe
