#pragma once

#include "store/base/memory.hpp"

#include <cstring>
#include <functional>

namespace troupe {

/// Moves allocations out of sparsely used pages, so that the allocator can free those pages.
class relocator {
public:
  explicit relocator(std::function<bool(const void*)> is_in_sparse_page)
      : is_in_sparse_page_(std::move(is_in_sparse_page)) {}

  /// If this returns true, the caller must reallocate `block`.
  bool should_move(const void* block) {
    const bool is_selected = block != nullptr && is_in_sparse_page_(block);
    moved_count_ += is_selected ? 1 : 0;
    return is_selected;
  }

  /// Returns the new address of `block`, which is trivially copyable and came from
  /// `allocate(size)`. If it moves, `on_move` gets that address while both copies exist.
  template <class Block, class OnMove>
  Block* relocate(Block* block, std::size_t size, const OnMove& on_move) {
    if (!should_move(block))
      return block;
    auto* copy =
        static_cast<Block*>(std::memcpy(allocate(size), static_cast<const void*>(block), size));
    on_move(copy);
    deallocate(block, size);
    return copy;
  }
  template <class Block>
  Block* relocate(Block* block, std::size_t size) {
    return relocate(block, size, [](Block*) {});
  }

  std::uint64_t get_moved_count() const { return moved_count_; }

private:
  std::function<bool(const void*)> is_in_sparse_page_;
  std::uint64_t moved_count_ = 0;
};

} // namespace troupe
