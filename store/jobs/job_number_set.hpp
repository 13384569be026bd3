#pragma once

#include "store/jobs/job.hpp"

#include <absl/container/btree_map.h>

namespace troupe {

/// A set of job numbers, as a mask for each block of 64 consecutive numbers.
class job_number_set {
public:
  static constexpr std::uint64_t block_size = 64;
  /// The memory per block in a B-tree whose nodes are partly full.
  static constexpr std::int64_t block_bytes = 20;

  using block_map =
      absl::btree_map<std::uint64_t, std::uint64_t, std::less<>,
                      counted_allocator<std::pair<const std::uint64_t, std::uint64_t>>>;

  const block_map& get_blocks() const { return blocks_; }
  std::int64_t get_size_bytes() const { return std::ssize(blocks_) * block_bytes; }

  std::uint64_t get_mask(std::uint64_t block) const {
    const auto found = blocks_.find(block);
    return found != blocks_.end() ? found->second : 0;
  }
  bool contains(job_number number) const {
    return (get_mask(number / block_size) >> number % block_size & 1) != 0;
  }

  void insert(job_number number) {
    const std::uint64_t block = number / block_size;
    auto& mask = !blocks_.empty() && blocks_.rbegin()->first == block ? blocks_.rbegin()->second
                                                                      : blocks_[block];
    mask |= std::uint64_t{1} << number % block_size;
  }
  void set_mask(std::uint64_t block, std::uint64_t mask) {
    if (mask != 0)
      blocks_[block] = mask;
    else
      blocks_.erase(block);
  }

private:
  block_map blocks_;
};

} // namespace troupe
