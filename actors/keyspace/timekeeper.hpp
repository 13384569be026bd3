#pragma once

#include "store/effects/journal.hpp"
#include "store/keys/store_context.hpp"

namespace troupe {

/// Keeps a store context's time: reads the clocks, notices steps of the wall clock, and logs the
/// readings from which a restart continues.
class timekeeper {
public:
  timekeeper(const clock& source, store_context& context) : source_(source), context_(context) {
    context.clock = store_clock{source};
  }

  instant get_last_refresh() const { return last_refresh_; }

  /// Sets `store_context::now`. It reads the wall clock at most once a millisecond.
  void refresh(instant now) {
    last_refresh_ = now;
    const auto time = std::chrono::floor<store_time::duration>(context_.clock.to_store(now));
    if (std::exchange(context_.now, time) != time) [[unlikely]]
      read_wall_clock();
    context_.access_times.advance(time);
  }
  void read_wall_clock();

  /// The data has been loaded: continues from its last reading.
  void resume();
  /// On a replica: adopts the store time that the leader has sent. Only the first on a link moves
  /// it back, since a later one may have been delayed.
  void follow_leader(store_time leader_time, bool is_first);

  /// Whether the clock has stepped since the last call.
  bool take_step() {
    const std::uint32_t step_count = context_.clock.get_step_count();
    return std::exchange(seen_step_count_, step_count) != step_count;
  }

  /// Ends the log's open record, if any. It adds a clock reading if the last is a second old.
  void end_record() {
    if (context_.log == nullptr)
      return;
    if (is_reading_stale_ && context_.log->has_open_record()) [[unlikely]]
      log_reading();
    context_.log->end_record();
  }
  /// Whether the wall clock offset differs from the logged one, which requires a new record.
  bool is_offset_unlogged() const {
    const store_clock& clock = context_.clock;
    return clock.get_wall_offset() != clock.logged.value_or(store_clock::reading{}).wall_offset;
  }
  /// There must be a log.
  void log_reading();

private:
  const clock& source_;
  store_context& context_;
  instant last_refresh_;
  std::uint32_t seen_step_count_ = store_clock{}.get_step_count();
  bool is_reading_stale_ = false;
};

} // namespace troupe
