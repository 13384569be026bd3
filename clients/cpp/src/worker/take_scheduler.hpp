#pragma once

#include "call.hpp"

#include <optional>

namespace troupe::sdk::detail {

/// The COUNT and PREFETCH of a JOB.TAKE.
struct take_request {
  std::size_t immediate_count = 0;
  std::size_t prefetch_count = 0;
};

/// Selects the queues of a worker's next JOB.TAKE. They are one source, unless a cluster needs a
/// JOB.TAKE for each hash slot. Sources are polled in order. If one does not reply within the
/// priority timeout, because it is empty or its shard is down, the next is polled concurrently.
class take_scheduler {
public:
  struct source {
    std::vector<std::string> queues;
    call_ptr in_flight_call{};
    clock::time_point backoff_until{};
    /// Its last reply had fewer jobs than COUNT, so the next source need not wait for it.
    bool was_empty = false;
    /// Its last reply was short. It may have jobs that cannot be prefetched, so no later source is
    /// polled until a slot is free.
    bool needs_free_slot = false;
    /// The batch count at its last request, if the worker then held no job.
    std::optional<std::uint64_t> idle_request_batch_count{};
    /// The same, for the last request that it answered.
    std::optional<std::uint64_t> idle_reply_batch_count{};
  };

  explicit take_scheduler(std::vector<std::string> queues) : sources_{source{std::move(queues)}} {}

  const std::vector<source>& get_sources() const { return sources_; }
  /// Returns null if no source is to be polled now.
  source* select_source(clock::time_point now) {
    if (now >= priority_deadline_)
      for (source& candidate : sources_)
        if (!candidate.in_flight_call && now >= candidate.backoff_until)
          return &candidate;
    return nullptr;
  }
  /// In the past unless a source is being waited for.
  clock::time_point get_priority_deadline() const { return priority_deadline_; }

  void record_request(source& target, call_ptr take_call, bool is_idle, clock::time_point now);
  void record_reply(source& target, take_request request, const value& reply);
  /// Returns false if all queues share a slot. Otherwise it invalidates references to sources.
  bool split_by_slot();
  /// Whether every source has been found empty since the worker last held a job.
  bool are_all_empty() const;

private:
  std::vector<source> sources_;
  const source* priority_source_ = nullptr;
  clock::time_point priority_deadline_;
  std::uint64_t batch_count_ = 0;
};

} // namespace troupe::sdk::detail
