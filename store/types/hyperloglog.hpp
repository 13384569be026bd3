#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// HyperLogLog with Redis's hash function and register count, and its dense encoding of six bits per
// register.

namespace troupe {

constexpr std::size_t register_count = 16384;
constexpr std::size_t dense_register_bytes = register_count / 4 * 3;

/// One byte per register.
struct alignas(64) register_array : std::array<std::uint8_t, register_count> {};

/// How many registers have each value.
using register_histogram = std::array<std::uint32_t, 64>;

/// The result of hashing an element: register `index` must be at least `value`.
struct register_update {
  explicit register_update(std::string_view element);

  std::uint32_t index;
  std::uint8_t value;
};

register_histogram build_histogram(const register_array& registers);
std::int64_t estimate_cardinality(const register_histogram& histogram);

/// Raises each register to its value in `dense`, which has `dense_register_bytes`.
void merge_dense(std::string_view dense, register_array& registers);
/// Writes `dense_register_bytes`.
void encode_dense(const register_array& registers, char* to);

/// A replacement for some bytes of an encoded sketch.
struct register_edit {
  std::string_view bytes() const { return {buffer.data(), size}; }

  std::size_t offset = 0;
  std::size_t removed = 0;
  std::size_t size = 0;
  std::array<char, 24> buffer;
};

/// Returns nullopt if the register is already at least `update.value`.
std::optional<register_edit> update_dense_register(std::string_view dense, register_update update);

} // namespace troupe
