#include "store/keys/evictor.hpp"

#include <algorithm>

namespace troupe {

namespace {

/// Work is counted in keys examined. A skipped segment counts as one.
constexpr std::size_t work_per_call = 8192;
constexpr std::size_t work_per_eviction = 16;

/// While a long scan finds no victim, memory may exceed the limit by the limit divided by this.
constexpr std::int64_t scan_overshoot_divisor = 128;

constexpr std::size_t size_samples = 5;

constexpr unsigned tie_bits = 16;
constexpr std::int64_t max_rank = INT64_MAX >> tie_bits;

} // namespace

void evictor::configure(const cache_settings& settings) {
  samples_ = settings.eviction_samples;
  if (settings.eviction == policy_ && settings.evict_only == pattern_texts_)
    return;
  policy_ = settings.eviction;
  pattern_texts_ = settings.evict_only;
  patterns_.clear();
  for (const std::string& text : pattern_texts_)
    patterns_.push_back(glob::compile(text).value());
  ++scan_id_;
  victims_.clear();
  is_exhausted_ = false;
}

bool evictor::is_evictable(const entry& item) const {
  const auto matches = [&](const glob& pattern) { return pattern.matches(item.name()); };
  return !is_pinned(item.type()) && (item.expires() || !policy_.only_expiring) &&
         (patterns_.empty() || std::ranges::any_of(patterns_, matches));
}

std::uint64_t evictor::rank(const entry& item) const {
  const auto by_time = [](store_time time) {
    return std::clamp<std::int64_t>(time.time_since_epoch().count(), 0, max_rank);
  };
  const store_context& context = data_.context();
  if (context.has_expired(item))
    return 0;
  switch (policy_.order) {
  case eviction_order::least_recent:
    return by_time(context.access_times.get_last_access(item));
  case eviction_order::least_frequent:
    return context.access_times.get_frequency(item) + 1;
  case eviction_order::soonest:
    return by_time(context.clock.resolve(*item.expiry()));
  default:
    return 1;
  }
}

bool evictor::may_hold_victims(const database& db) const {
  return db.contents_.exhausted_scan_id != scan_id_ &&
         (policy_.only_expiring ? db.expiring_keys() : db.entries().size() - db.queues().size()) >
             0;
}

bool evictor::may_find_victims() const {
  if (policy_.order != eviction_order::none)
    for (std::uint32_t index = 0; index < data_.database_count(); ++index)
      if (may_hold_victims(data_.db(index)))
        return true;
  return false;
}

bool evictor::will_reclaim_memory(std::size_t bytes, std::int64_t limit) const {
  return std::cmp_less(bytes, limit) && may_find_victims() &&
         (!is_exhausted_ || get_used_memory() - limit < limit / scan_overshoot_divisor);
}

/// Appends eviction candidates, a segment at a time, until there are `samples_` more.
void evictor::search(database& db, std::size_t& work) {
  database::contents& table = db.contents_;
  const std::size_t target_count = victims_.size() + samples_;
  std::uint64_t tie_breaker = data_.context().random.next_below(UINT64_MAX);
  // The scan wraps around at most once, and only if it did not begin at hash 0.
  int remaining_wraps = table.eviction_cursor != 0 ? 2 : 1;
  do {
    if (table.eviction_cursor == 0)
      table.empty_scan_id = scan_id_;
    table.eviction_cursor =
        table.entries->search_segment(table.eviction_cursor, scan_id_, [&](entry* item) {
          ++work;
          if (!is_evictable(*item))
            return false;
          tie_breaker += 0x9e3779b97f4a7c15;
          victims_.push_back(
              {rank(*item) << tie_bits | tie_breaker >> (64 - tie_bits), item, 0, &db});
          table.empty_scan_id = 0;
          return true;
        });
    if (table.eviction_cursor == 0) {
      table.exhausted_scan_id = table.empty_scan_id;
      --remaining_wraps;
    }
  } while (remaining_wraps > 0 && victims_.size() < target_count && ++work < work_per_call);
}

void evictor::select_victims(std::size_t& work) {
  for (std::uint32_t tried = 0; tried < data_.database_count(); ++tried) {
    searched_database_ = (searched_database_ + 1) % data_.database_count();
    if (database& db = data_.db(searched_database_); may_hold_victims(db))
      search(db, work);
    if (work >= work_per_call)
      break;
  }
  const std::size_t victim_count = (victims_.size() + samples_ - 1) / samples_;
  std::ranges::nth_element(victims_, victims_.begin() + victim_count, {}, &victim::order);
  victims_.resize(victim_count);
  std::ranges::sort(victims_, std::greater{}, &victim::order);
  for (victim& selected : victims_)
    selected.hash = hash_name(selected.item->name());
}

/// Returns the victim's estimated size, or 0 if it is skipped because it was accessed or modified
/// after its selection.
std::size_t evictor::evict_next() {
  const auto [order, item, hash, db] = victims_.back();
  victims_.pop_back();
  if (!db->entries().contains(hash, item) || !is_evictable(*item) ||
      rank(*item) > order >> tie_bits)
    return 0;
  key evicted_key{*db, name_ = item->name(), hash};
  if (!evicted_key.exists()) // It had expired, and opening it removed it.
    return sizeof(entry);
  const std::size_t bytes = estimate_size_(evicted_key, size_samples);
  evicted_key.evict();
  return bytes;
}

void evictor::evict_down_to(std::int64_t limit) {
  if (policy_.order == eviction_order::none)
    return;
  store_context& context = data_.context();
  // The bytes allocated since the last call are freed regardless of the work limit.
  std::int64_t bytes_to_free =
      std::max<std::int64_t>(get_used_memory() - std::max(memory_after_last_call_, limit), 0) -
      surplus_bytes_;
  bool is_exhausted = false;
  for (std::size_t work = 0, searched = 0; get_used_memory() > limit && !is_exhausted;) {
    // A snapshot retains unsaved values, so evicting until memory falls would evict every key.
    if (bytes_to_free <= 0 && (work >= work_per_call || context.snapshot != nullptr))
      break;
    if (context.garbage.pending() > 0) {
      const std::int64_t before = get_used_memory();
      context.garbage.run_slice();
      bytes_to_free -= before - get_used_memory();
      work += work_per_call;
    } else if (!victims_.empty()) {
      bytes_to_free -= static_cast<std::int64_t>(evict_next());
      work += work_per_eviction;
      searched = 0;
    } else {
      select_victims(++searched);
      work += searched;
      is_exhausted = victims_.empty() && (searched >= work_per_call || !may_find_victims());
    }
  }
  is_exhausted_ = is_exhausted;
  surplus_bytes_ = context.snapshot != nullptr ? std::max<std::int64_t>(-bytes_to_free, 0) : 0;
  memory_after_last_call_ = get_used_memory();
}

} // namespace troupe
