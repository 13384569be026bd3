#pragma once

#include "store/base/store_clock.hpp"
#include "store/jobs/cron_entry.hpp"

namespace troupe {

/// The cron entries of a queue in order of their next runs. It owns no entry.
class cron_index {
public:
  /// The cursor of an entry: its next run on the store clock, then its serial number.
  static sort_key get_position(const cron_entry& entry, const store_clock& clock) {
    return make_time_position(std::max(clock.resolve(entry.progress.next), store_time{}),
                              entry.serial);
  }

  /// Returns the first entry after `position`, or null.
  const cron_entry* find_after(sort_key position, const store_clock& clock) const {
    const cron_entry* a = sets_[0].after(position);
    const cron_entry* b = sets_[1].after(shift_position(position, clock.get_wall_offset()));
    return a == nullptr || (b != nullptr && get_position(*b, clock) < get_position(*a, clock)) ? b
                                                                                               : a;
  }

  void insert(cron_entry& entry) { sets_[entry.progress.next.follows_wall_clock()].insert(entry); }
  void erase(cron_entry& entry) { sets_[entry.progress.next.follows_wall_clock()].erase(entry); }
  bool free_incrementally(std::size_t& budget) noexcept {
    return sets_[0].free_incrementally(budget) && sets_[1].free_incrementally(budget);
  }

private:
  /// The second set has the entries that follow the wall clock.
  std::array<ordered_set<cron_entry, cron_entry::firing_order>, 2> sets_;
};

} // namespace troupe
