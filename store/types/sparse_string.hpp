#pragma once

#include "store/types/bit_page.hpp"
#include "store/types/heap_string.hpp"

#include <span>
#include <vector>

namespace troupe {

/// A string of mostly zero bits, stored as the positions of its set bits.
///
/// Invariant: pages are in order and none is empty. Copies, snapshots and the results of BITOP
/// share pages, and a shared page is copied before it changes, so no change costs more than a page.
class sparse_string final : public heap_string {
public:
  /// `size` bytes, of which all after `start` are zero.
  sparse_string(std::string_view start, std::size_t size);

  bool free_incrementally(std::size_t& budget) noexcept override;
  std::unique_ptr<heap_value> clone() const override { return copy(); }
  std::unique_ptr<value_saver> start_saving(const key_writer& key) override;
  std::unique_ptr<sparse_string> copy() const;

  std::size_t size() const { return size_; }
  std::size_t bytes_held() const override {
    return sizeof(*this) + page_bytes_ + pages_.size() * bytes_per_slot;
  }

  // Offsets and ranges are inside the string.
  bool test(std::uint64_t bit) const;
  std::uint64_t count(bit_range range) const;
  std::optional<std::uint64_t> find(bool value, bit_range range) const;
  void read(std::size_t offset, std::span<char> to) const;

  void grow_to(std::size_t size) { size_ = std::max(size_, size); }
  void set(std::uint64_t bit, bool value);
  void write(std::size_t offset, std::string_view bytes);
  /// `operation` must not be `negation`.
  void combine(bit_operation operation, const sparse_string& other);

private:
  class page_saver;

  struct slot {
    std::uint64_t first_bit;
    std::shared_ptr<bit_page> page;
  };
  using slot_list = std::vector<slot, counted_allocator<slot>>;

  /// Includes the page object and its reference count.
  static constexpr std::size_t bytes_per_slot = sizeof(slot) + 2 * sizeof(bit_page);

  /// The first page that ends after `bit`.
  std::size_t find_page_index(std::uint64_t bit) const;
  template <class Visit>
  void for_each_page(bit_range range, Visit visit) const;
  template <class Change>
  void change_page(std::uint64_t bit, Change change);

  slot_list pages_;
  std::size_t size_;
  std::uint64_t ones_ = 0;
  std::size_t page_bytes_ = 0;
};

} // namespace troupe
