#pragma once

#include "store/types/dense_bits.hpp"
#include "store/types/string_key.hpp"

#include <span>
#include <vector>

namespace troupe {

constexpr std::uint64_t max_bitmap_bits = std::uint64_t{max_string_bytes} * 8;

/// A string accessed as a bitmap. A write that extends it with mostly zeros converts it to the
/// sparse encoding.
class bitmap_key : public string_key {
public:
  using key_names = std::span<const std::string_view>;

  explicit bitmap_key(const key& opened) : string_key(opened) {}

  /// Bits past the end are zero.
  bool test(std::uint64_t bit) const;
  /// `range` must be non-empty and within the string.
  std::uint64_t count(bit_range range) const;
  std::optional<std::uint64_t> find(bool value, bit_range range) const;

  /// Returns the zero padding to allocate for setting up to `ones` bits, the last in the byte at
  /// `offset`.
  std::size_t get_bit_write_padding(std::size_t offset, std::uint64_t ones) const;
  /// Estimates the memory that the result of `combine` uses.
  static std::size_t estimate_combine_memory(bit_operation operation,
                                             std::span<const bitmap_key> sources);

  void set_bit(std::uint64_t bit, bool value);
  /// As `write_at`, except that the string may become sparse.
  void write_bits(std::size_t offset, std::string_view bytes);
  /// Sets the bits whose positions are delta-encoded in `gaps`, relative to `start`. Used by
  /// snapshots.
  void add_bits(std::uint64_t start, std::span<const std::uint32_t> gaps);
  /// Replaces a value of any type with the result of an operation on strings of this database, in
  /// which shorter ones are padded with zeros. An empty result deletes the key.
  void combine(bit_operation operation, key_names names);

private:
  bool will_be_sparse(std::size_t size, std::size_t added_memory) const;
  static bool should_combine_sparse(bit_operation operation, std::span<const bitmap_key> sources);
  static std::unique_ptr<sparse_string> combine_sparse(bit_operation operation,
                                                       std::span<const bitmap_key> sources);
};

} // namespace troupe
