#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

namespace troupe {

/// The values of `{key}` and `{serial}` in one cycle of requests.
struct cycle_numbers {
  std::uint64_t key;
  std::uint64_t serial;
};

/// Generates keys below `key_count` and serial numbers from `first_serial`. Deterministic, so every
/// server receives the same requests.
class key_generator {
public:
  key_generator(std::uint32_t key_count, std::uint64_t first_serial)
      : key_count_(key_count), serial_(first_serial), state_(first_serial) {}

  /// Makes the next `key_count` cycles use every key once, in random order.
  void start_permutation() {
    remaining_keys_.resize(key_count_);
    std::iota(remaining_keys_.begin(), remaining_keys_.end(), 0U);
    std::shuffle(remaining_keys_.begin(), remaining_keys_.end(), std::mt19937_64(state_));
  }

  cycle_numbers generate_cycle() {
    if (remaining_keys_.empty())
      return {generate_key(), serial_++};
    const auto key = remaining_keys_.back();
    remaining_keys_.pop_back();
    return {key, serial_++};
  }

  std::uint64_t generate_key() { return generate_below(key_count_); }

  /// The high bits of a linear congruential generator, scaled to the range.
  std::uint64_t generate_below(std::uint32_t limit) {
    state_ = state_ * 6364136223846793005U + 1442695040888963407U;
    return ((state_ >> 32) * limit) >> 32;
  }

  [[nodiscard]] std::size_t remaining_key_count() const { return remaining_keys_.size(); }
  [[nodiscard]] std::uint64_t next_serial() const { return serial_; }

private:
  std::uint32_t key_count_;
  std::uint64_t serial_;
  std::uint64_t state_;
  std::vector<std::uint32_t> remaining_keys_;
};

} // namespace troupe
