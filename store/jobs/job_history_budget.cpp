#include "store/jobs/job_history_budget.hpp"

#include "store/jobs/job_retention.hpp"

namespace troupe {

namespace {

/// Returns the key of the queue with the most bytes, and removes deleted queues from `ranking`.
std::optional<queue_key> open_largest_queue(const size_ranking& ranking) {
  while (const job_queue* largest = ranking.find_largest()) {
    if (auto queue = queue_key::locate(*largest))
      return queue;
    largest->remove_from_totals();
  }
  return std::nullopt;
}

} // namespace

std::int64_t job_history_budget::get_half_budget_bytes(std::int64_t memory_limit) const {
  constexpr std::int64_t min_share_bytes = std::int64_t{1} << 20;
  return std::min(max_bytes_, std::max(memory_limit / 8, min_share_bytes)) / 2;
}

std::int64_t job_history_budget::get_payload_bytes() const {
  return context_.jobs
             ? static_cast<std::int64_t>(context_.jobs->history_payloads.get_total_bytes())
             : 0;
}

std::int64_t job_history_budget::get_excess_payload_bytes(std::int64_t memory_limit,
                                                          std::int64_t eviction_threshold) const {
  return std::max(get_payload_bytes() - get_half_budget_bytes(memory_limit),
                  get_excess_memory(eviction_threshold));
}

bool job_history_budget::has_excess_records(std::int64_t memory_limit) const {
  return std::cmp_greater(context_.jobs->history_records.get_total_bytes(),
                          get_half_budget_bytes(memory_limit));
}

bool job_history_budget::drop_payloads(std::int64_t bytes, int max_count) {
  const std::int64_t target_bytes = get_payload_bytes() - bytes;
  int count = 0;
  for (; get_payload_bytes() > target_bytes && count < max_count; ++count) {
    auto queue = open_largest_queue(context_.jobs->history_payloads);
    if (!queue)
      break;
    queue->drop_payload(*(*queue)->find_oldest_payload());
  }
  return count > 0;
}

void job_history_budget::trim_records(std::int64_t memory_limit) {
  const job_retention retention{context_.jobs->dependencies};
  for (int count = 0; count < max_jobs_per_slice && has_excess_records(memory_limit); ++count)
    if (auto queue = open_largest_queue(context_.jobs->history_records);
        queue && has_excess_records(memory_limit))
      retention.trim_history(*queue);
}

} // namespace troupe
