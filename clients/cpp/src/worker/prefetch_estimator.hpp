#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>

namespace troupe::sdk::detail {

/// Computes how many jobs a worker prefetches: about `target_prefetch_time` of work. Short jobs
/// therefore arrive in large batches, and long ones are left for other workers.
class prefetch_estimator {
public:
  using duration = std::chrono::nanoseconds;

  prefetch_estimator(unsigned thread_count, std::size_t max_count)
      : thread_count_(thread_count), max_count_(max_count) {}

  /// Starts at 0 and grows by at most one with each job, so it doubles with each batch.
  std::size_t get_target_count() const {
    const auto count_by_time = static_cast<std::size_t>(target_prefetch_time * thread_count_ /
                                                        (mean_duration_ + duration{1}));
    return std::min({max_count_, credit_count_, short_batch_limit_, count_by_time,
                     max_prefetch_bytes / (peak_payload_bytes_ + 1)});
  }
  /// Whether jobs are so short that their JOB.ACKs can be batched.
  bool can_batch_acks() const { return credit_count_ > 0 && mean_duration_ < max_batched_duration; }

  /// If JOB.TAKE returned fewer jobs than requested, caps the target at twice their number.
  void record_batch(std::size_t received_count, std::size_t requested_count) {
    short_batch_limit_ = received_count < requested_count ? 2 * received_count : SIZE_MAX;
    credit_count_ = std::min(credit_count_, short_batch_limit_);
  }
  void record_job(duration run_time, std::size_t payload_bytes) {
    mean_duration_ += (run_time - mean_duration_) / (credit_count_ == 0 ? 1 : smoothing_factor);
    peak_payload_bytes_ =
        std::max(payload_bytes, peak_payload_bytes_ - peak_payload_bytes_ / smoothing_factor);
    ++credit_count_;
  }
  void reset() { credit_count_ = 0; }

private:
  static constexpr duration target_prefetch_time = std::chrono::milliseconds{100};
  static constexpr duration max_batched_duration = std::chrono::microseconds{200};
  static constexpr std::size_t max_prefetch_bytes = std::size_t{16} << 20;
  static constexpr int smoothing_factor = 16;

  unsigned thread_count_;
  std::size_t max_count_;
  std::size_t credit_count_ = 0;
  std::size_t short_batch_limit_ = SIZE_MAX;
  duration mean_duration_{};
  /// Decays with each job.
  std::size_t peak_payload_bytes_ = 0;
};

} // namespace troupe::sdk::detail
