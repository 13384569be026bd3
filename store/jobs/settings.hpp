#pragma once

#include "store/jobs/record_bytes.hpp"

#include <optional>

namespace troupe {

/// A numeric setting of a job or a queue. The enumerator values are on disk.
enum class setting : std::uint8_t {
  // Of a job, and of a queue as its jobs' default.
  priority,
  delay,
  ttl,
  attempts,
  max_lost,
  backoff_base,
  backoff_max,
  lease,
  timeout,
  keep,
  // Of a job.
  ignore_parent_failure,
  replace,
  // Of a queue.
  concurrency,
  rate_count,
  rate_period,
  group_concurrency,
  group_rate_count,
  group_rate_period,
  max_length,
  events_length,
  paused,
  /// Dependants may refer to the queue by a former name.
  renamed,
  /// KEEP was configured, so it applies to jobs without a result or a custom id too.
  keeps_all,
};

constexpr std::int64_t default_keep_ms = 3'600'000;

/// A sparse map from setting to value. Times are in milliseconds, and a limit of 0 is no limit.
class setting_values {
public:
  setting_values() = default;
  static setting_values decode(std::string_view bytes);
  std::string encode() const;

  /// The settings of a new queue.
  static const setting_values& defaults();

  bool empty() const { return present_bits_ == 0; }
  bool has(setting which) const { return (present_bits_ & bit(which)) != 0; }
  /// 0 if it is not given.
  std::int64_t operator[](setting which) const { return has(which) ? values_[index(which)] : 0; }
  std::int64_t value_or(setting which, const setting_values& fallback) const {
    return has(which) ? (*this)[which] : fallback[which];
  }

  void set(setting which, std::int64_t value) {
    values_[index(which)] = value;
    present_bits_ |= bit(which);
  }
  void unset(setting which) { present_bits_ &= ~bit(which); }
  /// Copies every value that is set in `changes`.
  void merge(const setting_values& changes);

private:
  static constexpr std::size_t count = static_cast<std::size_t>(setting::keeps_all) + 1;

  static std::size_t index(setting which) { return static_cast<std::size_t>(which); }
  static std::uint32_t bit(setting which) { return 1U << index(which); }

  std::uint32_t present_bits_ = 0;
  std::array<std::int64_t, count> values_; // Only the given ones are set.
};

} // namespace troupe
