#pragma once

#include "store/base/shared_bytes.hpp"

#include <vector>

namespace troupe {

/// A thread-local free list of buffers of one size. A connection holds one only while it has bytes
/// in flight, so idle connections use no buffer and the next buffer acquired is still in the CPU
/// cache.
template <std::size_t Bytes>
class block_pool {
public:
  static constexpr std::size_t block_bytes = Bytes;

  static shared_bytes acquire_block() {
    auto& blocks = get_free_blocks();
    if (blocks.empty())
      return shared_bytes{Bytes};
    shared_bytes block = std::move(blocks.back());
    blocks.pop_back();
    return block;
  }

  /// Releases `block`, and pools it if its capacity is `Bytes` and it has no other owner.
  static void release_block(shared_bytes block) {
    if (block.capacity() == Bytes && block.unique() &&
        get_free_blocks().size() < max_free_bytes / Bytes)
      get_free_blocks().push_back(std::move(block));
  }

private:
  static constexpr std::size_t max_free_bytes = std::size_t{1} << 20;

  static std::vector<shared_bytes>& get_free_blocks() {
    thread_local std::vector<shared_bytes> blocks;
    return blocks;
  }
};

} // namespace troupe
