#pragma once

#include "delivery.hpp"

#include <algorithm>

namespace troupe::sdk::detail {

/// The jobs whose handlers are running: one for each slot, and those that are stuck. Requires the
/// worker's lock.
class handler_slots {
public:
  explicit handler_slots(std::size_t slot_count) : slots_(slot_count) {}

  /// By slot index. A free slot is null.
  const std::vector<delivery_ptr>& get_jobs() const { return slots_; }
  const std::vector<delivery_ptr>& get_stuck_jobs() const { return stuck_jobs_; }
  std::size_t get_slot_count() const { return slots_.size(); }
  /// Excludes stuck handlers.
  std::size_t get_running_count() const { return running_count_; }
  std::size_t get_free_count() const { return slots_.size() - running_count_; }
  /// Counts every attempt since the worker started.
  std::uint64_t get_started_count() const { return started_count_; }

  void add_job(std::size_t slot_index, const delivery_ptr& job) {
    slots_[slot_index] = job;
    ++running_count_;
    ++started_count_;
  }
  /// `slot_index` is where the job started.
  void remove_job(std::size_t slot_index, const delivery_ptr& job) {
    if (job->is_stuck) {
      std::erase(stuck_jobs_, job);
    } else {
      slots_[slot_index].reset();
      --running_count_;
    }
  }
  /// Frees the slot while its handler keeps running.
  void mark_stuck(std::size_t slot_index) {
    stuck_jobs_.emplace_back(std::move(slots_[slot_index]))->is_stuck = true;
    --running_count_;
  }

private:
  std::vector<delivery_ptr> slots_;
  std::vector<delivery_ptr> stuck_jobs_;
  std::size_t running_count_ = 0;
  std::uint64_t started_count_ = 0;
};

} // namespace troupe::sdk::detail
