#pragma once

#include "store/keys/store_context.hpp"

#include <cstdint>

namespace troupe {

/// Bounds the memory of finished jobs across all queues: half of the budget is for payloads, and
/// half for records. The largest queue is trimmed first.
class job_history_budget {
public:
  /// Trimming is cheap, and must keep up with a batch of acknowledgements.
  static constexpr int max_jobs_per_slice = 2048;

  explicit job_history_budget(store_context& context) : context_(context) {}

  /// The effective budget is also at most an eighth of the memory limit.
  void set_max_bytes(std::int64_t bytes) { max_bytes_ = bytes; }

  std::int64_t get_payload_bytes() const;
  /// The payload bytes to drop in order to meet both the budget and `eviction_threshold`.
  std::int64_t get_excess_payload_bytes(std::int64_t memory_limit,
                                        std::int64_t eviction_threshold) const;
  bool has_excess_records(std::int64_t memory_limit) const;

  /// Drops about `bytes` of payloads from up to `max_count` jobs, and returns whether it dropped
  /// any.
  bool drop_payloads(std::int64_t bytes, int max_count);
  /// Evicts up to `max_jobs_per_slice` records that exceed the budget.
  void trim_records(std::int64_t memory_limit);

private:
  std::int64_t get_half_budget_bytes(std::int64_t memory_limit) const;

  store_context& context_;
  std::int64_t max_bytes_ = INT64_MAX;
};

} // namespace troupe
