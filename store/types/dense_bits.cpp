#include "store/types/dense_bits.hpp"

#include "store/base/bytes.hpp"
#include "store/base/vectorised.hpp"

#include <bit>
#include <tuple>

namespace troupe {

namespace {

constexpr std::size_t word_bytes = sizeof(std::uint64_t);

/// A fixed trip count lets the compiler vectorise the inner loops.
constexpr std::size_t stride_bytes = 512;

/// Counts the bytes, up to `size`, before the next cache line. Vector accesses that span two lines
/// are slow.
std::size_t count_unaligned_bytes(const char* start, std::size_t size) {
  return std::min(-reinterpret_cast<std::uintptr_t>(start) % 64, size);
}

/// Counts the leading bytes that equal `filler`.
std::size_t count_leading(std::string_view bytes, char filler) {
  const std::size_t skipped = run_vectorised([=] {
    const std::uint64_t fillers = filler == 0 ? 0 : UINT64_MAX;
    std::size_t offset = 0;
    for (; offset + stride_bytes <= bytes.size(); offset += stride_bytes) {
      std::uint64_t differing_bits = 0;
      for (std::size_t word = 0; word < stride_bytes / word_bytes; ++word)
        differing_bits |= load<std::uint64_t>(bytes.data() + offset + word * word_bytes) ^ fillers;
      if (differing_bits != 0)
        break;
    }
    return offset;
  });
  return std::min(bytes.find_first_not_of(filler, skipped), bytes.size());
}

using word_vector [[gnu::vector_size(32)]] = std::uint64_t;

/// The Harley-Seal population count: `digits_` holds a bit-sliced counter for each bit position of
/// a vector, and only the carries out of it go through `popcount`.
class ones_counter {
public:
  static constexpr int digit_count = 4;
  static_assert(sizeof(word_vector) << digit_count == stride_bytes);

  void add_stride(const char* from) {
    word_vector overflow;
    add<digit_count>(from, overflow);
    overflows_ += count_vector_ones(overflow);
  }

  std::uint64_t total() const {
    std::uint64_t ones = overflows_;
    for (int digit = digit_count - 1; digit >= 0; --digit)
      ones = 2 * ones + count_vector_ones(digits_[digit]);
    return ones;
  }

private:
  static std::uint64_t count_vector_ones(const word_vector& bits) {
    return std::popcount(bits[0]) + std::popcount(bits[1]) + std::popcount(bits[2]) +
           std::popcount(bits[3]);
  }

  /// Adds 2^Digits vectors to the lowest `Digits` digits.
  template <int Digits>
  void add(const char* from, word_vector& carry) {
    if constexpr (Digits == 0) {
      std::memcpy(&carry, from, sizeof(carry));
    } else {
      word_vector first;
      word_vector second;
      add<Digits - 1>(from, first);
      add<Digits - 1>(from + (sizeof(word_vector) << (Digits - 1)), second);
      const word_vector odd = first ^ second;
      carry = (first & second) | (odd & digits_[Digits - 1]);
      digits_[Digits - 1] ^= odd;
    }
  }

  word_vector digits_[digit_count]{};
  std::uint64_t overflows_ = 0;
};

/// `apply(a, b)` changes `a`, which is a byte or a vector of them.
template <class Apply>
void transform(char* to, const char* left, const char* right, std::size_t size, Apply apply) {
  using byte_vector [[gnu::vector_size(32)]] = char;
  run_vectorised([=] {
    // Local copies, which the compiler knows that stores through `char*` cannot alias.
    const auto [out, first, second, end] = std::tuple{to, left, right, size};
    std::size_t offset = 0;
    const auto apply_bytewise_until = [&](std::size_t stop) {
      for (; offset < stop; ++offset) {
        char a = left[offset];
        apply(a, right[offset]);
        to[offset] = a;
      }
    };
    apply_bytewise_until(count_unaligned_bytes(to, size));
#pragma GCC unroll 4
    for (; offset + sizeof(byte_vector) <= end; offset += sizeof(byte_vector)) {
      byte_vector a;
      byte_vector b;
      std::memcpy(&a, first + offset, sizeof(a));
      std::memcpy(&b, second + offset, sizeof(b));
      apply(a, b);
      std::memcpy(out + offset, &a, sizeof(a));
    }
    apply_bytewise_until(end);
  });
}

} // namespace

std::uint64_t count_ones(std::string_view bytes) {
  return run_vectorised([=] {
    std::uint64_t ones = 0;
    const char* cursor = bytes.data();
    std::size_t remaining = bytes.size();
    const auto count_until = [&](std::size_t rest) {
      for (; remaining >= rest + word_bytes; remaining -= word_bytes, cursor += word_bytes)
        ones += std::popcount(load<std::uint64_t>(cursor));
      for (; remaining > rest; --remaining)
        ones += std::popcount(load<std::uint8_t>(cursor++));
    };
    if (remaining >= stride_bytes) {
      count_until(remaining - count_unaligned_bytes(cursor, remaining));
      ones_counter strides;
      for (; remaining >= stride_bytes; remaining -= stride_bytes, cursor += stride_bytes)
        strides.add_stride(cursor);
      ones += strides.total();
    }
    count_until(0);
    return ones;
  });
}

std::uint64_t count_ones(std::string_view bytes, bit_range range) {
  const std::size_t first = range.first / 8;
  const std::size_t last = (range.end - 1) / 8;
  const unsigned before = load<std::uint8_t>(&bytes[first]) >> (8 - range.first % 8);
  const unsigned after = load<std::uint8_t>(&bytes[last]) & (get_bit_mask(range.end - 1) - 1);
  return count_ones(bytes.substr(first, last + 1 - first)) - std::popcount(before) -
         std::popcount(after);
}

std::optional<std::uint64_t> find_bit(std::string_view bytes, bool value, bit_range range) {
  for (std::uint64_t bit = range.first; bit < range.end; ++bit) {
    if (bit % 8 == 0)
      bit += 8 *
             count_leading(bytes.substr(bit / 8, (range.end - 1 - bit) / 8), value ? '\0' : '\xff');
    if (test_bit(bytes, bit) == value)
      return bit;
  }
  return std::nullopt;
}

void combine_bytes(bit_operation operation, char* to, const char* left, const char* right,
                   std::size_t size) {
  switch (operation) {
  case bit_operation::conjunction:
    return transform(to, left, right, size, [](auto& a, const auto& b) { a &= b; });
  case bit_operation::disjunction:
    return transform(to, left, right, size, [](auto& a, const auto& b) { a |= b; });
  case bit_operation::exclusive:
    return transform(to, left, right, size, [](auto& a, const auto& b) { a ^= b; });
  case bit_operation::negation:
    return transform(to, left, right, size, [](auto& a, const auto& /*unused*/) { a = ~a; });
  }
}

} // namespace troupe
