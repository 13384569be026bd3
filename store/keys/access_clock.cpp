#include "store/keys/access_clock.hpp"

#include "store/keys/cache_settings.hpp"

#include <algorithm>
#include <span>

namespace troupe {

using namespace std::chrono_literals;

namespace {

constexpr unsigned new_key_counter = 5;
constexpr unsigned max_counter = 255;
/// Once a bank has this many stamps, an explicitly set time is rounded like a rebased one.
constexpr unsigned exact_stamps = 512;

store_time round_by_age(store_time time, store_time now) {
  const auto granularity = static_cast<std::int64_t>(
      std::bit_floor<std::uint64_t>(std::max<std::int64_t>((now - time).count() / 16, 1)));
  return store_time{std::chrono::milliseconds{time.time_since_epoch().count() & -granularity}};
}

std::chrono::milliseconds get_tick_length(const cache_settings& settings) {
  if (settings.eviction.order == eviction_order::least_recent)
    return 125ms;
  if (settings.eviction.order != eviction_order::least_frequent)
    return 1s;
  return std::chrono::minutes{settings.lfu_decay_minutes > 0 ? settings.lfu_decay_minutes
                                                             : INT32_MAX};
}

} // namespace

access_clock::access_clock()
    : tick_length_(1s), times_(std::size_t{1} << entry::access_bit_count) {}

void access_clock::configure(const cache_settings& settings) {
  log_factor_ = settings.lfu_log_factor;
  const bool is_lfu = settings.eviction.order == eviction_order::least_frequent;
  const auto length = get_tick_length(settings);
  if (is_lfu == is_lfu_ && length == tick_length_)
    return;
  tick_length_ = length;
  tick_end_ = tick_start_; // The next `advance` ticks.
  if (is_lfu == std::exchange(is_lfu_, is_lfu))
    return;
  ++epoch_;
  is_rebasing_ = is_resetting_ = true;
  bank_start_ = bank_used_ = 0;
  std::ranges::fill(times_, tick_start_);
  tick(tick_start_);
  tick_end_ = tick_start_;
}

void access_clock::tick(store_time now) {
  tick_start_ = now;
  tick_end_ = now - now.time_since_epoch() % tick_length_ + tick_length_;
  if (bank_used_ == bank_size() && !is_rebasing_)
    start_epoch(now);
  if (bank_used_ < bank_size())
    stamp_ = bank_start_ + bank_used_++;
  times_[stamp_] = now; // If rebasing lags, the last stamp advances with the time.
  initial_bits_ = is_lfu_ ? stamp_ << counter_bits | new_key_counter : stamp_;
}

void access_clock::start_epoch(store_time now) {
  const std::span old{&times_[bank_start_], bank_size()};
  bank_start_ ^= bank_size();
  bank_used_ = 0;
  ++epoch_;
  is_rebasing_ = true;
  successors_.clear();
  if (is_lfu_)
    return;
  for (const store_time time : old) {
    const store_time rounded = round_by_age(time, now);
    const bool is_same_stamp = !successors_.empty() && times_[successors_.back()] == rounded;
    successors_.push_back(is_same_stamp ? successors_.back() : find_stamp(rounded));
  }
}

/// Returns a stamp of the current bank for `time`, or the nearest one if the bank is full.
unsigned access_clock::find_stamp(store_time time) {
  const std::span bank{&times_[bank_start_], bank_used_};
  const auto nearest = std::ranges::min_element(
      bank, {}, [time](store_time other) { return std::chrono::abs(other - time); });
  if (nearest != bank.end() && (*nearest == time || bank_used_ == bank_size()))
    return bank_start_ + (nearest - bank.begin());
  times_[bank_start_ + bank_used_] = time;
  return bank_start_ + bank_used_++;
}

void access_clock::set_last_access(entry& item, store_time time) {
  item.set_access_bits(
      find_stamp(bank_used_ < exact_stamps ? time : round_by_age(time, tick_start_)));
}

unsigned access_clock::get_frequency(const entry& item) const {
  const unsigned counter = item.access_bits() & max_counter;
  const unsigned stamp = item.access_bits() >> counter_bits;
  if (stamp == stamp_)
    return counter;
  const std::int64_t periods = tick_start_.time_since_epoch() / tick_length_ -
                               times_[stamp].time_since_epoch() / tick_length_;
  return counter - std::clamp<std::int64_t>(periods, 0, counter);
}

/// Increments the counter with probability 1/`odds`.
void access_clock::increment_frequency(entry& used) {
  const unsigned counter = get_frequency(used);
  const std::uint64_t odds = (counter - std::min(counter, new_key_counter)) * log_factor_ + 1;
  random_state_ = random_state_ * 6364136223846793005U + 1442695040888963407U;
  const bool rises = counter < max_counter && __uint128_t{random_state_} * odds >> 64 == 0;
  set_frequency(used, counter + (rises ? 1 : 0));
}

void access_clock::rebase(entry& item) const {
  if (is_resetting_)
    item.set_access_bits(initial_bits_);
  else if (is_lfu_)
    set_frequency(item, get_frequency(item));
  else if ((item.access_bits() & bank_size()) != bank_start_ && is_rebasing_)
    item.set_access_bits(successors_[item.access_bits() % bank_size()]);
}

} // namespace troupe
