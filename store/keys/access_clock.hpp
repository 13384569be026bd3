#pragma once

#include "store/keys/entry.hpp"

#include <vector>

namespace troupe {

struct cache_settings;

/// Interprets the twelve bits of `entry::access_bits`, a key's LRU or LFU state. They hold a stamp,
/// which is an index into a table of times. In LFU mode the stamp has four bits, and the other
/// eight are a logarithmic counter.
///
/// The table has two banks. When one is full, a new epoch starts in the other, and every entry must
/// be passed to `rebase` before the next epoch can start. Rebasing rounds an access time by at most
/// an eighth of its age, so a few hundred stamps cover any time span.
class access_clock {
public:
  access_clock();

  /// Starts a new epoch if the mode changes between LRU and LFU. All keys then count as new.
  void configure(const cache_settings& settings);
  bool is_lfu_mode() const { return is_lfu_; }

  void advance(store_time now) {
    if (now < tick_start_ || now >= tick_end_) [[unlikely]]
      tick(now);
  }

  /// The access bits of a key that is created now.
  unsigned get_initial_bits() const { return initial_bits_; }
  void touch(entry& used) {
    if (is_lfu_)
      increment_frequency(used);
    else
      used.set_access_bits(initial_bits_);
  }

  /// These two are for LRU mode, and the next two for LFU mode.
  store_time get_last_access(const entry& item) const { return times_[item.access_bits()]; }
  void set_last_access(entry& item, store_time time);
  unsigned get_frequency(const entry& item) const;
  void set_frequency(entry& item, std::uint8_t counter) const {
    item.set_access_bits(stamp_ << counter_bits | counter);
  }

  std::uint32_t get_epoch() const { return epoch_; }
  bool is_rebasing() const { return is_rebasing_; }
  void rebase(entry& item) const;
  /// Call once every entry has been rebased in this epoch.
  void finish_rebase() { is_rebasing_ = is_resetting_ = false; }

private:
  static constexpr unsigned counter_bits = 8;

  unsigned bank_size() const {
    return 1U << (entry::access_bit_count - 1 - (is_lfu_ ? counter_bits : 0));
  }
  void tick(store_time now);
  void start_epoch(store_time now);
  unsigned find_stamp(store_time time);
  void increment_frequency(entry& used);

  unsigned initial_bits_ = 0;
  bool is_lfu_ = false;
  bool is_rebasing_ = false;
  bool is_resetting_ = false; // Entries may hold bits of the other mode.
  store_time tick_start_;
  store_time tick_end_;
  std::chrono::milliseconds tick_length_;
  unsigned stamp_ = 0; // The stamp of the current tick.
  unsigned bank_start_ = 0;
  unsigned bank_used_ = 0;
  std::uint32_t epoch_ = 0;
  std::uint64_t log_factor_ = 0;
  std::uint64_t random_state_ = 0;
  std::vector<store_time> times_;
  /// For each stamp of the other bank, the one that replaces it.
  std::vector<std::uint16_t> successors_;
};

} // namespace troupe
