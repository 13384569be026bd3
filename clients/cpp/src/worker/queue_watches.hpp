#pragma once

#include "worker_channel.hpp"
#include "worker_events.hpp"
#include "worker_log.hpp"

#include <map>

namespace troupe::sdk::detail {

/// Keeps a QUEUE.WATCH on each queue that jobs are prefetched from. When one ends, that queue's
/// prefetched jobs are invalid, including those of takes in flight. Requires the worker's lock.
class queue_watches {
public:
  queue_watches(worker_channel& channel, worker_log& log, worker_events& events)
      : channel_(channel), log_(log), events_(events) {}

  /// False once the server has rejected QUEUE.WATCH.
  bool is_prefetch_allowed() const { return is_prefetch_allowed_; }
  /// Increases with each invalidation.
  std::uint64_t get_version() const { return version_; }

  /// Ensures that `queue` is watched. Returns false instead if it was invalidated after
  /// `take_version`, the version at the JOB.TAKE.
  bool watch_queue(const std::string& queue, std::uint64_t take_version);
  void cancel_watches();

private:
  struct queue_watch {
    call_ptr in_flight_call;
    std::uint64_t invalidated_version = 0;
  };

  worker_channel& channel_;
  worker_log& log_;
  worker_events& events_;
  std::map<std::string, queue_watch> watches_;
  std::uint64_t version_ = 0;
  bool is_prefetch_allowed_ = true;
};

} // namespace troupe::sdk::detail
