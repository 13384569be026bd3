#pragma once

#include "store/base/bytes.hpp"

#include <array>
#include <forward_list>
#include <utility>

namespace troupe {

/// Numbers as text, at addresses that do not move.
class number_store {
public:
  std::string_view keep(std::string_view digits) {
    if (blocks_.empty() || used_ + digits.size() > block_bytes) [[unlikely]] {
      blocks_.emplace_front();
      ++block_count_;
      used_ = 0;
    }
    char* start = blocks_.front().data() + std::exchange(used_, used_ + digits.size());
    return {start, put(start, digits)};
  }

  void clear() {
    if (!blocks_.empty())
      blocks_.erase_after(blocks_.begin(), blocks_.end());
    block_count_ = blocks_.empty() ? 0 : 1;
    used_ = 0;
  }

  std::size_t get_size_bytes() const { return block_count_ * block_bytes; }

private:
  static constexpr std::size_t block_bytes = 1000;

  std::forward_list<std::array<char, block_bytes>> blocks_;
  std::size_t block_count_ = 0;
  std::size_t used_ = 0;
};

} // namespace troupe
