#include "simulation/history_checker.hpp"

#include <fmt/format.h>

namespace troupe {

void history_checker::on_incremented(std::int64_t value, std::int64_t counter_at_send) {
  if (!increments_.insert(value).second || value <= counter_at_send)
    violations_ +=
        fmt::format("lost write: INCR returned {} although {} had been seen\n", value, counter_);
  counter_ = std::max(counter_, value);
}

void history_checker::on_counter_read(std::int64_t value, std::int64_t counter_at_send) {
  if (value < counter_at_send)
    violations_ += fmt::format("stale read: GET returned {} although {} had been seen\n", value,
                               counter_at_send);
  counter_ = std::max(counter_, value);
}

void history_checker::on_job_added(const std::string& payload) {
  if (!maybe_done_jobs_.contains(payload))
    pending_jobs_.insert(payload);
}

void history_checker::on_job_delivered(const std::string& payload, std::size_t done_count_at_send) {
  if (const auto found = done_order_.find(payload);
      found != done_order_.end() && found->second < done_count_at_send)
    violations_ +=
        fmt::format("lost write: job {:.12} was delivered after it was acknowledged\n", payload);
}

void history_checker::on_job_acknowledged(const std::string& payload) {
  if (!done_order_.try_emplace(payload, done_order_.size()).second)
    violations_ += fmt::format("double acknowledgement of job {:.12}\n", payload);
  on_job_maybe_acknowledged(payload);
}

void history_checker::on_job_maybe_acknowledged(const std::string& payload) {
  maybe_done_jobs_.insert(payload);
  pending_jobs_.erase(payload);
}

} // namespace troupe
