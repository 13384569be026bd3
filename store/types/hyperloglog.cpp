#include "store/types/hyperloglog.hpp"

#include "store/base/bytes.hpp"
#include "store/base/vectorised.hpp"

#include <bit>
#include <cmath>
#include <numbers>

namespace troupe {

namespace {

constexpr int index_bits = 14;
constexpr int rank_bits = 64 - index_bits;

/// Austin Appleby's MurmurHash64A, with Redis's seed. It is part of the format.
std::uint64_t murmur_hash(std::string_view bytes) {
  constexpr std::uint64_t seed = 0xadc8'3b19;
  constexpr std::uint64_t factor = 0xc6a4'a793'5bd1'e995;
  const auto fold = [](std::uint64_t word) { return word ^ word >> 47; };
  std::uint64_t hash = seed ^ bytes.size() * factor;
  for (; bytes.size() >= 8; bytes.remove_prefix(8))
    hash = (hash ^ fold(load<std::uint64_t>(bytes.data()) * factor) * factor) * factor;
  if (!bytes.empty()) {
    for (std::size_t position = 0; position < bytes.size(); ++position)
      hash ^= std::uint64_t{load<std::uint8_t>(&bytes[position])} << 8 * position;
    hash *= factor;
  }
  return fold(fold(hash) * factor);
}

// The two series of Otmar Ertl's estimator (arXiv:1702.01284), summed until they converge.

double sigma(double x) {
  if (x == 1)
    return INFINITY;
  double sum = x;
  for (double weight = 1, previous = -1; sum != previous; weight += weight) {
    x *= x;
    previous = sum;
    sum += x * weight;
  }
  return sum;
}

double tau(double x) {
  if (x == 0 || x == 1)
    return 0;
  double sum = 1 - x;
  for (double weight = 0.5, previous = -1; sum != previous; weight /= 2) {
    x = std::sqrt(x);
    previous = sum;
    sum -= (1 - x) * (1 - x) * weight;
  }
  return sum / 3;
}

// Three bytes hold four registers, the first in the lowest bits. A vector holds eight such groups.
using byte_vector [[gnu::vector_size(32)]] = std::uint8_t;
using group_vector [[gnu::vector_size(32)]] = std::uint32_t;
constexpr std::size_t vector_count = register_count / sizeof(byte_vector);
constexpr std::size_t dense_bytes_per_vector = 24;

} // namespace

register_update::register_update(std::string_view element) {
  const std::uint64_t hash = murmur_hash(element);
  index = hash % register_count;
  value = 1 + std::countr_zero(hash >> index_bits | std::uint64_t{1} << rank_bits);
}

register_histogram build_histogram(const register_array& registers) {
  // There are few distinct values, so one vector pass per value is faster than one scalar pass.
  return run_vectorised([from = registers.data()] {
    constexpr std::size_t accumulator_count = 4; // So that a lane's count fits a byte.
    register_histogram histogram{};
    std::size_t remaining = register_count;
    for (std::uint8_t value = 0; remaining > 0; remaining -= histogram[value++]) {
      byte_vector lanes[accumulator_count]{};
      for (std::size_t position = 0; position < vector_count; position += accumulator_count) {
#pragma GCC unroll 4
        for (std::size_t accumulator = 0; accumulator < accumulator_count; ++accumulator) {
          byte_vector bytes;
          std::memcpy(&bytes, from + (position + accumulator) * sizeof(bytes), sizeof(bytes));
          lanes[accumulator] -= reinterpret_cast<byte_vector>(bytes == value);
        }
      }
      for (const std::uint8_t count : std::bit_cast<std::array<std::uint8_t, sizeof(lanes)>>(lanes))
        histogram[value] += count;
    }
    return histogram;
  });
}

std::int64_t estimate_cardinality(const register_histogram& histogram) {
  constexpr double count = register_count;
  double sum = count * tau((count - histogram[rank_bits + 1]) / count);
  for (int value = rank_bits; value > 0; --value)
    sum = (sum + histogram[value]) / 2;
  sum += count * sigma(histogram[0] / count);
  const double estimate = std::numbers::log2e / 2 * count * count / sum;
  return estimate < 0x1p63 ? std::llround(estimate) : INT64_MAX;
}

void merge_dense(std::string_view dense, register_array& registers) {
  run_vectorised([&] {
    const char* const from = dense.data();
    std::uint8_t* const to = registers.data();
    // With this offset, each 128-bit lane holds its own groups, so the shuffle does not cross
    // lanes.
    constexpr std::size_t margin = 4;
    const auto merge = [&](std::size_t position, std::size_t before, std::size_t after) {
      byte_vector bytes{};
      std::memcpy(reinterpret_cast<char*>(&bytes) + margin - before,
                  from + position * dense_bytes_per_vector - before,
                  before + dense_bytes_per_vector + after);
      const auto groups = reinterpret_cast<group_vector>(__builtin_shufflevector(
          bytes, bytes, 4, 5, 6, 6, 7, 8, 9, 9, 10, 11, 12, 12, 13, 14, 15, 15, 16, 17, 18, 18, 19,
          20, 21, 21, 22, 23, 24, 24, 25, 26, 27, 27));
      const auto values =
          reinterpret_cast<byte_vector>((groups & 0x3f) | (groups << 2 & 0x3f00) |
                                        (groups << 4 & 0x3f'0000) | (groups << 6 & 0x3f00'0000));
      std::memcpy(&bytes, to + position * sizeof(bytes), sizeof(bytes));
      bytes = values > bytes ? values : bytes;
      std::memcpy(to + position * sizeof(bytes), &bytes, sizeof(bytes));
    };
    merge(0, 0, margin);
#pragma GCC unroll 2
    for (std::size_t position = 1; position + 1 < vector_count; ++position)
      merge(position, margin, margin);
    merge(vector_count - 1, margin, 0);
  });
}

void encode_dense(const register_array& registers, char* to) {
  run_vectorised([&registers, out = to] {
    const std::uint8_t* const from = registers.data();
    char* const to = out;
    const auto encode = [&](std::size_t position, std::size_t writable) {
      group_vector groups;
      std::memcpy(&groups, from + position * sizeof(groups), sizeof(groups));
      auto bytes =
          reinterpret_cast<byte_vector>((groups & 0x3f) | (groups & 0x3f00) >> 2 |
                                        (groups & 0x3f'0000) >> 4 | (groups & 0x3f00'0000) >> 6);
      bytes =
          __builtin_shufflevector(bytes, bytes, 0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 16, 17, 18,
                                  20, 21, 22, 24, 25, 26, 28, 29, 30, 0, 0, 0, 0, 0, 0, 0, 0);
      std::memcpy(to + position * dense_bytes_per_vector, &bytes, writable);
    };
    for (std::size_t position = 0; position + 1 < vector_count; ++position)
      encode(position, sizeof(byte_vector));
    encode(vector_count - 1, dense_bytes_per_vector);
  });
}

std::optional<register_edit> update_dense_register(std::string_view dense, register_update update) {
  const std::size_t offset = update.index / 4 * 3;
  const unsigned shift = update.index % 4 * 6;
  const std::uint32_t group =
      load<std::uint16_t>(&dense[offset]) | load<std::uint8_t>(&dense[offset + 2]) << 16;
  const std::uint32_t old = group >> shift & 0x3f;
  if (old >= update.value)
    return std::nullopt;
  register_edit edit{offset, 3, 3};
  store(edit.buffer.data(), group + ((update.value - old) << shift));
  return edit;
}

} // namespace troupe
