#pragma once

#include "actors/runtime/timer_queue.hpp"
#include "store/keys/cache_settings.hpp"

#include <memory>

namespace troupe {

class keyspace_directory;
class evictor;

/// The directory's work between commands: removing expired keys, evicting, rebasing access times
/// and freeing large values. All run in slices, and only while there is work.
class maintenance_scheduler {
public:
  maintenance_scheduler(keyspace_directory& keyspace, event_loop& loop);
  ~maintenance_scheduler();

  void configure(const cache_settings& settings);

  /// Evicts a bounded number of keys, if memory is over its limit. No command may be running.
  void evict();
  /// Whether eviction is set to bring memory back under its limit, even with `bytes` more.
  bool will_reclaim_memory(std::size_t bytes) const;

  /// Schedules work for new expiry times and new garbage.
  void schedule();

  /// Does all that is due, however long it takes, and returns whether anything was.
  bool catch_up();

private:
  bool has_work() const;
  void run_slice();
  void sweep();
  void rebase_access_times();
  bool should_evict() const;
  void post_slice();

  keyspace_directory& keyspace_;
  event_loop& loop_;
  std::unique_ptr<evictor> evictor_;
  callback_timer next_sweep_;
  std::uint32_t swept_database_ = 0;
  bool sweeping_ = false;
  bool slice_posted_ = false;
};

} // namespace troupe
