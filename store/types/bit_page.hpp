#pragma once

#include "store/types/dense_bits.hpp"

#include <absl/functional/function_ref.h>

#include <memory>

struct roaring_bitmap_s;

namespace troupe {

/// One page of a sparse bitmap: a Roaring bitmap of the set bits, relative to the page's start.
/// CRoaring uses its own allocator, so each page adds an estimate to `allocated_bytes`.
class bit_page {
public:
  static constexpr std::uint64_t bits = std::uint64_t{1} << 22;
  static constexpr std::size_t bytes = bits / 8;

  bit_page();
  bit_page(const bit_page& original);
  /// `operation` must not be `negation`.
  bit_page(bit_operation operation, const bit_page& left, const bit_page& right);
  bit_page& operator=(const bit_page&) = delete;
  ~bit_page();

  /// Estimates the memory of the pages for `ones` set bits spread over `size` bytes.
  static std::size_t estimate_memory(std::uint64_t ones, std::size_t size);

  std::size_t memory_bytes() const { return charged_bytes_; }
  std::uint64_t cardinality() const { return ones_; }
  bool test(std::uint32_t bit) const;
  /// For this function and `walk`, `range` must be non-empty and within the page.
  std::uint64_t count(bit_range range) const;
  /// Calls `visit(bit)` for each set bit, in ascending order, until it returns false.
  void walk(bit_range range, absl::FunctionRef<bool(std::uint32_t)> visit) const;

  void set(std::uint32_t bit, bool value);
  void write(std::size_t offset, std::string_view content);

private:
  explicit bit_page(roaring_bitmap_s* bitmap);
  void update_memory_charge();

  roaring_bitmap_s* set_;
  std::uint32_t ones_ = 0;
  std::uint32_t charged_bytes_ = 0;
};

} // namespace troupe
