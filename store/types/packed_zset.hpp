#pragma once

#include "store/base/bytes.hpp"
#include "store/base/scored_member.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <ranges>
#include <span>

namespace troupe {

/// A view of a small sorted set in one block: the member count, one slot per member in sorted
/// order, then the names. A slot is a score and the end offset of its name. An empty block is an
/// empty set. As in Redis's listpack encoding, a score of -0 is stored as 0.
class packed_zset {
public:
  using offset = std::uint16_t;
  static constexpr std::size_t header_bytes = sizeof(offset);
  static constexpr std::size_t slot_bytes = sizeof(double) + sizeof(offset);

  explicit packed_zset(std::string_view block)
      : block_(block.data()), size_(block.empty() ? 0 : load<offset>(block_)) {}

  std::size_t size() const { return size_; }

  scored_member at(std::size_t rank) const {
    const std::size_t start = get_name_start(rank);
    return {{block_ + get_slot_offset(size_) + start, get_name_start(rank + 1) - start},
            load<double>(block_ + get_slot_offset(rank))};
  }

  std::optional<std::size_t> get_rank(std::string_view name) const;

  /// Counts the members that satisfy `before`.
  template <class Before>
  std::size_t partition_point(const Before& before) const {
    return *std::ranges::partition_point(std::views::iota(0U, size_),
                                         [&](unsigned rank) { return before(at(rank)); });
  }

  /// Returns the block offset of the name at `rank`, or the block size if `rank == size()`.
  std::size_t get_name_offset(std::size_t rank) const {
    return get_slot_offset(size_) + get_name_start(rank);
  }

  /// Writes a whole block.
  static void write(char* block, std::span<const scored_member> sorted_members);
  static void write_score(char* block, std::size_t rank, double score);

  /// Adds a member to a block in which space for its slot and name was opened at
  /// `get_name_offset(rank)`.
  static void fill_gap(char* block, std::size_t rank, scored_member added);

  /// Removes members, and leaves all their bytes as a gap that ends at the old
  /// `get_name_offset(first + count)`, for the caller to cut out.
  static void leave_gap(char* block, std::size_t first, std::size_t count);

private:
  static std::size_t get_slot_offset(std::size_t rank) { return header_bytes + rank * slot_bytes; }
  /// Returns the offset of the field that stores the end of the name at `rank - 1`.
  static std::size_t get_boundary_offset(std::size_t rank) {
    return get_slot_offset(rank) - sizeof(offset);
  }
  static void shift_names(char* block, std::size_t first, std::size_t end, std::ptrdiff_t bytes);

  std::size_t get_name_start(std::size_t rank) const {
    return rank == 0 ? 0 : load<offset>(block_ + get_boundary_offset(rank));
  }

  const char* block_;
  unsigned size_;
};

} // namespace troupe
