#include "store/types/bit_page.hpp"

#include "store/base/memory.hpp"

#include <roaring/roaring.h>

#include <algorithm>
#include <array>

namespace troupe {

namespace {

// CRoaring's overhead. It has one container for each 8 KB that contains a set bit.
constexpr std::size_t bitmap_overhead_bytes = 96;
constexpr std::size_t container_overhead_bytes = 40;
constexpr std::size_t container_span_bytes = 8192;

/// `update_memory_charge` visits every container, so single-bit changes call it at this interval.
constexpr std::uint32_t ones_between_measurements = 32;

roaring_bitmap_t* combine_bitmaps(bit_operation operation, const roaring_bitmap_t* left,
                                  const roaring_bitmap_t* right) {
  if (operation == bit_operation::conjunction)
    return roaring_bitmap_and(left, right);
  return operation == bit_operation::disjunction ? roaring_bitmap_or(left, right)
                                                 : roaring_bitmap_xor(left, right);
}

} // namespace

bit_page::bit_page(roaring_bitmap_t* bitmap) : set_(bitmap) {
  if (bitmap == nullptr)
    throw std::bad_alloc{};
  update_memory_charge();
}

bit_page::bit_page() : bit_page(roaring_bitmap_create()) {}

bit_page::bit_page(const bit_page& original) : bit_page(roaring_bitmap_copy(original.set_)) {}

bit_page::bit_page(bit_operation operation, const bit_page& left, const bit_page& right)
    : bit_page(combine_bitmaps(operation, left.set_, right.set_)) {}

bit_page::~bit_page() {
  allocated_bytes -= charged_bytes_;
  roaring_bitmap_free(set_);
}

std::size_t bit_page::estimate_memory(std::uint64_t ones, std::size_t size) {
  return std::min(2 * ones, size + container_span_bytes) * 5 / 4 +
         std::min(ones, size / container_span_bytes + 1) * container_overhead_bytes +
         std::min(ones, size / bytes + 1) * bitmap_overhead_bytes;
}

void bit_page::update_memory_charge() {
  ones_ = roaring_bitmap_get_cardinality(set_);
  allocated_bytes -= charged_bytes_;
  // Array containers grow geometrically, so about a quarter is unused capacity.
  charged_bytes_ = bitmap_overhead_bytes +
                   set_->high_low_container.size * container_overhead_bytes +
                   roaring_bitmap_portable_size_in_bytes(set_) * 5 / 4;
  allocated_bytes += charged_bytes_;
}

bool bit_page::test(std::uint32_t bit) const {
  return roaring_bitmap_contains(set_, bit);
}

std::uint64_t bit_page::count(bit_range range) const {
  if (range.end - range.first == bits)
    return ones_;
  return roaring_bitmap_range_cardinality(set_, range.first, range.end);
}

void bit_page::walk(bit_range range, absl::FunctionRef<bool(std::uint32_t)> visit) const {
  roaring_uint32_iterator_t iterator;
  roaring_init_iterator(set_, &iterator);
  roaring_move_uint32_iterator_equalorlarger(&iterator, range.first);
  while (iterator.has_value && iterator.current_value < range.end && visit(iterator.current_value))
    roaring_advance_uint32_iterator(&iterator);
}

void bit_page::set(std::uint32_t bit, bool value) {
  if (value)
    ones_ += roaring_bitmap_add_checked(set_, bit) ? 1 : 0;
  else
    ones_ -= roaring_bitmap_remove_checked(set_, bit) ? 1 : 0;
  if (ones_ > ones_between_measurements && ones_ % ones_between_measurements != 0)
    return;
  if (!value)
    roaring_bitmap_shrink_to_fit(set_);
  update_memory_charge();
}

void bit_page::write(std::size_t offset, std::string_view content) {
  roaring_bitmap_remove_range_closed(set_, offset * 8, (offset + content.size()) * 8 - 1);
  std::array<std::uint32_t, 256> batch;
  std::size_t batched = 0;
  for (std::size_t index = 0; index < content.size(); ++index) {
    for (auto byte = static_cast<std::uint8_t>(content[index]); byte != 0;) {
      const int bit = std::countl_zero(byte);
      batch[batched++] = (offset + index) * 8 + bit;
      byte ^= get_bit_mask(bit);
    }
    if (batched + 8 > batch.size() || index + 1 == content.size())
      roaring_bitmap_add_many(set_, std::exchange(batched, 0), batch.data());
  }
  if (roaring_bitmap_get_cardinality(set_) + ones_between_measurements < ones_)
    roaring_bitmap_shrink_to_fit(set_);
  update_memory_charge();
}

} // namespace troupe
