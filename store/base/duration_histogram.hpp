#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cstdint>
#include <numeric>
#include <span>

namespace troupe {

/// Buckets with round bounds from 100 microseconds to an hour, as INFO and Prometheus show them.
struct decimal_buckets {
  using duration = std::chrono::microseconds;

  /// The inclusive upper bound of each bucket but the last, which is unbounded.
  static constexpr auto bounds_us = std::to_array<std::int64_t>(
      {100,       250,        500,        1'000,      2'500,       5'000,       10'000,
       25'000,    50'000,     100'000,    250'000,    500'000,     1'000'000,   2'500'000,
       5'000'000, 10'000'000, 30'000'000, 60'000'000, 300'000'000, 900'000'000, 3'600'000'000});
  static constexpr std::size_t bucket_count = bounds_us.size() + 1;

  static std::size_t get_index(duration value) {
    return std::ranges::lower_bound(bounds_us, value.count()) - bounds_us.begin();
  }
  static duration get_upper_bound(std::size_t index) {
    return index < bounds_us.size() ? duration{bounds_us[index]} : duration::max();
  }
};

/// `SubBucketCount` buckets for each power of two, so the relative error is at most its inverse.
template <std::size_t SubBucketCount>
struct log_linear_buckets {
  using duration = std::chrono::nanoseconds;

  static constexpr std::size_t bucket_count = 64 * SubBucketCount;

  static std::size_t get_index(duration value) {
    const auto ticks = static_cast<std::uint64_t>(value.count());
    const auto shift = static_cast<std::size_t>(std::bit_width(ticks / (2 * SubBucketCount)));
    return (shift * SubBucketCount) + (ticks >> shift);
  }
  static duration get_upper_bound(std::size_t index) {
    const std::size_t shift = std::max<std::size_t>(index / SubBucketCount, 1) - 1;
    return duration{((index - (shift * SubBucketCount) + 1) << shift) - 1};
  }
};

/// Counts durations in the fixed buckets that `Buckets` defines.
///
/// `Counts` may be a vector, which then grows to the highest bucket in use.
template <class Buckets, class Counts = std::array<std::uint64_t, Buckets::bucket_count>>
class basic_duration_histogram {
public:
  using duration = Buckets::duration;

  /// Records `weight` samples. A negative `value`, from a clock that stepped back, counts as zero.
  void add(duration value, std::uint64_t weight = 1) {
    value = std::max(value, duration{});
    const std::size_t index = Buckets::get_index(value);
    if constexpr (requires { counts_.resize(index); }) {
      if (index >= counts_.size())
        counts_.resize(index + 1);
    }
    counts_[index] += weight;
    sum_ += static_cast<double>(value.count()) * static_cast<double>(weight);
    max_ = std::max(max_, value);
  }

  std::span<const std::uint64_t> get_bucket_counts() const { return counts_; }
  std::uint64_t count_samples() const { return std::reduce(counts_.begin(), counts_.end()); }
  /// In units of `duration`.
  double get_sum() const { return sum_; }
  duration get_max() const { return max_; }

  /// Counts the samples in the buckets that end below `limit`.
  std::uint64_t count_below(duration limit) const {
    std::uint64_t count = 0;
    for (std::size_t index = 0; index < counts_.size() && Buckets::get_upper_bound(index) < limit;
         ++index)
      count += counts_[index];
    return count;
  }

  /// Returns the lowest bucket bound that `percent` of the samples do not exceed, or zero if there
  /// are no samples.
  duration get_percentile(double percent) const {
    const double scaled_rank = static_cast<double>(count_samples()) * percent;
    std::uint64_t count = 0;
    for (std::size_t index = 0; index < counts_.size(); ++index) {
      count += counts_[index];
      if (count > 0 && static_cast<double>(count) * 100 >= scaled_rank)
        return Buckets::get_upper_bound(index);
    }
    return {};
  }

private:
  Counts counts_{};
  /// Millions of jobs that each waited for months would overflow an integer.
  double sum_ = 0;
  duration max_{};
};

using duration_histogram = basic_duration_histogram<decimal_buckets>;

} // namespace troupe
