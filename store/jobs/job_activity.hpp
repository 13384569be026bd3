#pragma once

#include "store/base/duration_histogram.hpp"
#include "store/base/memory.hpp"
#include "store/jobs/job.hpp"

#include <memory>

// Job statistics since the server started. They are not stored.

namespace troupe {

enum class job_event : std::uint8_t {
  added,
  delivered,
  /// An attempt failed; a retry may follow.
  failed,
  /// A lease expired.
  lost,
  // In the order of the states that end a job.
  done,
  dead,
  cancelled,
  expired,
  /// A run of a cron entry that added no job.
  skipped,
};

constexpr auto job_event_names = std::to_array<std::string_view>(
    {"added", "delivered", "failed", "lost", "done", "dead", "cancelled", "expired", "skipped"});

constexpr job_event get_terminal_event(job_state state) {
  static_assert(static_cast<int>(job_event::done) == static_cast<int>(job_state::done));
  return static_cast<job_event>(state);
}

using job_event_counts = std::array<std::uint64_t, job_event_names.size()>;

struct job_timings : counted {
  /// From becoming ready to being delivered.
  duration_histogram wait;
  /// From being delivered to being acknowledged or failing.
  duration_histogram run;
};

struct job_totals {
  /// The jobs of a deleted queue count until its memory starts to be freed.
  std::array<std::int64_t, job_state_names.size()> by_state{};
  job_event_counts events{};
  job_timings timings;
  std::uint64_t lost_results = 0;
};

/// Running totals over all queues of this thread.
inline constinit thread_local job_totals all_jobs;

/// One queue's share of `all_jobs`. A queue that has delivered nothing has no histograms.
class queue_activity {
public:
  const job_event_counts& events() const { return events_; }
  const job_timings& timings() const {
    static const job_timings none;
    return timings_ ? *timings_ : none;
  }

  void count(job_event event, std::uint64_t times = 1) {
    events_[static_cast<std::size_t>(event)] += times;
    all_jobs.events[static_cast<std::size_t>(event)] += times;
  }
  void measure(duration_histogram job_timings::* which, std::chrono::milliseconds duration) {
    if (!timings_) [[unlikely]]
      timings_ = std::make_unique<job_timings>();
    (*timings_.*which).add(duration);
    (all_jobs.timings.*which).add(duration);
  }

private:
  job_event_counts events_{};
  std::unique_ptr<job_timings> timings_;
};

} // namespace troupe
