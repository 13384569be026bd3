#pragma once

#include <algorithm>
#include <cstddef>

namespace troupe {

/// The memory per item in a hash table or a tree, which are about three quarters full.
constexpr std::size_t index_entry_bytes = 11;

/// Extrapolates the memory of a collection of `size` items from samples.
class size_estimate {
public:
  size_estimate(std::size_t size, std::size_t samples)
      : size_(size), samples_(samples == 0 ? size : std::min(size, samples)) {}

  std::size_t samples() const { return samples_; }
  /// Returns whether more samples are needed.
  bool add(std::size_t bytes) {
    bytes_ += bytes;
    return ++sample_count_ < samples_;
  }
  std::size_t total() const {
    return static_cast<std::size_t>(__uint128_t{bytes_} * size_ /
                                    std::max<std::size_t>(sample_count_, 1));
  }

private:
  std::size_t size_;
  std::size_t samples_;
  std::size_t sample_count_ = 0;
  std::size_t bytes_ = 0;
};

} // namespace troupe
