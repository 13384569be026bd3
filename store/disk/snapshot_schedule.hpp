#pragma once

#include "store/disk/persistence_context.hpp"

namespace troupe {

/// The snapshot statistics that INFO reports.
struct snapshot_stats {
  instant last_save;
  std::uint64_t changes_at_last_save = 0;
  std::uint64_t saves = 0;
  std::uint64_t snapshot_bytes = 0;
  std::optional<std::chrono::seconds> last_duration;
  std::optional<instant> last_failure;
};

/// Decides when a snapshot is due: by the save rules, or to compact the log. It does no I/O.
class snapshot_schedule {
public:
  snapshot_schedule(const persistence_context& context, const clock& time)
      : context_(context), clock_(time), stats_{.last_save = time.now()} {}

  /// Call when the data has been loaded.
  void record_load();
  /// Call when the log is discarded.
  void reset_log_bytes() { compacted_log_bytes_ = 0; }
  void record_start();
  void record_success(std::uint64_t file_bytes);
  void record_failure() { stats_.last_failure = clock_.now(); }

  bool is_due() const;
  bool is_log_too_long() const;
  /// The size of the log since the last snapshot.
  std::uint64_t get_log_bytes() const {
    return context_.recovered.log_bytes + (context_.log ? context_.log->used_bytes() : 0) -
           compacted_log_bytes_;
  }
  const snapshot_stats& get_stats() const { return stats_; }

private:
  struct measurement {
    instant time;
    std::uint64_t changes = 0;
    std::uint64_t log_bytes = 0;
    std::int64_t memory_bytes = 0;
  };

  const persistence_context& context_;
  const clock& clock_;
  snapshot_stats stats_;
  measurement start_; // Taken when the latest snapshot started.
  std::uint64_t compacted_log_bytes_ = 0;
  std::int64_t memory_at_last_save_ = 0;
};

} // namespace troupe
