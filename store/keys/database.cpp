#include "store/keys/database.hpp"

#include "store/keys/key.hpp"
#include "store/keys/snapshot_observer.hpp"

#include <string>
#include <vector>

namespace troupe {

using namespace std::chrono_literals;

namespace {

/// A segment that is skipped counts as one.
constexpr std::size_t keys_per_sweep_slice = 4096;
constexpr std::size_t fields_per_sweep_slice = 1024;

/// The pause between passes grows with the table, which limits sweeping to a few percent of a core.
std::chrono::milliseconds get_pause_after_pass(std::size_t keys) {
  return std::max(100ms, std::chrono::milliseconds{keys / 10'000});
}

} // namespace

database::database(store_context& context, std::uint32_t index)
    : context_(context), index_(index) {}

database::~database() {
  context_.garbage.discard(std::move(contents_.entries));
}

std::chrono::milliseconds database::average_ttl() const {
  if (contents_.expiring_keys == 0)
    return 0ms;
  const __int128_t sum = contents_.expiry_sum_ms - __int128_t{contents_.wall_clock_expiries} *
                                                       context_.clock.get_wall_offset().count();
  const auto mean = static_cast<std::int64_t>(sum / contents_.expiring_keys);
  return std::max(0ms, store_time{std::chrono::milliseconds{mean}} - context_.now);
}

void database::clear() {
  if (entries().empty())
    return;
  record_global(context_, effect::flush, index_);
  discard_contents();
}

void database::clear_unpinned() {
  if (entries().size() == queues().size())
    return;
  record_global(context_, effect::flush_but_queues, index_);
  auto kept = std::move(contents_.queues);
  auto replacement = std::make_unique<hash_table<entry>>();
  kept->for_each([&](entry* queue) {
    // A running snapshot scans only the old table.
    if (context_.snapshot != nullptr && queue->generation() != context_.generation)
      context_.snapshot->save(*queue, contents_.saved_as);
    const std::uint64_t hash = hash_name(queue->name());
    context_.access_times.rebase(*queue);
    replacement->insert(hash, queue);
    contents_.entries->erase(hash, entries().find(queue->name(), hash));
  });
  discard_contents();
  contents_.entries = std::move(replacement);
  contents_.queues = std::move(kept);
}

void database::discard_contents() {
  auto table = std::exchange(contents_, {}).entries;
  ++version_;
  if (context_.snapshot != nullptr)
    context_.snapshot->adopt(table);
  if (table)
    context_.garbage.discard(std::move(table));
}

void database::swap_contents(database& other) {
  record_global(context_, effect::swap, index_, other.index_);
  std::swap(contents_, other.contents_);
  ++version_;
  ++other.version_;
  for (database* db : {this, &other})
    db->queues().for_each([db](entry* queue) { queue->heap()->set_location(*db, queue->name()); });
}

void database::add_expiry(std::uint64_t hash, due_time time) {
  ++contents_.expiring_keys;
  contents_.wall_clock_expiries += time.follows_wall_clock() ? 1 : 0;
  contents_.expiry_sum_ms += time.get_duration().count();
  record_deadline(hash, context_.clock.resolve(time));
  mark_evictable(hash);
}

void database::add_field_expiry(std::uint64_t hash, store_time time) {
  if (time == store_time::max())
    return;
  ++contents_.expiring_hashes;
  record_deadline(hash, time);
}

void database::record_deadline(std::uint64_t hash, store_time time) {
  const std::int64_t ms = time.time_since_epoch().count();
  contents_.earliest_expiry_ms = std::min(contents_.earliest_expiry_ms, ms);
  context_.earliest_new_expiry = std::min(context_.earliest_new_expiry, time);
  contents_.entries->record_deadline(hash, ms);
}

void database::remove_expiry(due_time time) {
  --contents_.expiring_keys;
  contents_.wall_clock_expiries -= time.follows_wall_clock() ? 1 : 0;
  contents_.expiry_sum_ms -= time.get_duration().count();
}

store_time database::get_next_sweep_time() const {
  if (context_.is_frozen())
    return store_time::max();
  if (contents_.sweep_cursor != 0)
    return context_.now;
  if (contents_.expiring_keys + contents_.expiring_hashes == 0 ||
      contents_.earliest_expiry_ms == hash_segment::no_deadline)
    return store_time::max();
  const store_time expired{std::chrono::milliseconds{contents_.earliest_expiry_ms + 1}};
  return std::max(expired, contents_.no_sweep_before);
}

void database::sweep(field_expirer expire_fields) {
  if (contents_.sweep_cursor == 0)
    contents_.earliest_expiry_ms = hash_segment::no_deadline;
  std::size_t work = 0;
  std::vector<const entry*> expired;
  std::vector<const entry*> hashes; // With fields that have expired.
  const auto next_due = [&](const entry* item) {
    ++work;
    if (context_.has_expired(*item)) {
      expired.push_back(item);
      return hash_segment::no_deadline;
    }
    const store_time field_expiry = item->next_field_expiry(context_.clock);
    if (field_expiry < context_.now)
      hashes.push_back(item);
    const store_time expiry = context_.clock.resolve(item->expiry().value_or(store_time::max()));
    return std::min(expiry, field_expiry).time_since_epoch().count();
  };
  const store_time due_before = contents_.sweeps_all ? store_time::max() : context_.now;
  do {
    contents_.sweep_cursor = contents_.entries->visit_expired_segment(
        contents_.sweep_cursor, due_before.time_since_epoch().count(), contents_.earliest_expiry_ms,
        next_due);
  } while (contents_.sweep_cursor != 0 && ++work < keys_per_sweep_slice &&
           hashes.size() < fields_per_sweep_slice);

  std::string name;
  for (const entry* item : expired)
    key{*this, name = item->name()}; // Opening a key removes it if it has expired.
  std::size_t budget = fields_per_sweep_slice;
  for (const entry* item : hashes) {
    const key hash{*this, name = item->name()};
    if (!expire_fields(hash, budget)) {
      contents_.sweep_cursor = hash.hash() | 1; // The next slice revisits its segment.
      break;
    }
  }
  if (contents_.sweep_cursor == 0) {
    contents_.no_sweep_before = context_.now + get_pause_after_pass(entries().size());
    contents_.sweeps_all = false;
  }
}

void database::restart_sweep() {
  contents_.no_sweep_before = {};
  context_.earliest_new_expiry = context_.now;
  if (contents_.wall_clock_expiries + contents_.expiring_hashes == 0)
    return;
  contents_.sweeps_all = true;
  contents_.sweep_cursor = 0;
  contents_.earliest_expiry_ms = 0;
}

bool database::rebase_access_times(std::size_t& budget) {
  const std::uint32_t epoch = context_.access_times.get_epoch();
  if (contents_.rebased_epoch == epoch && contents_.rebase_cursor == 0)
    return true;
  if (std::exchange(contents_.rebased_epoch, epoch) != epoch)
    contents_.rebase_cursor = 0;
  do {
    contents_.rebase_cursor = entries().visit_segment(contents_.rebase_cursor, [&](entry* item) {
      context_.access_times.rebase(*item);
      budget -= budget > 0 ? 1 : 0;
    });
  } while (contents_.rebase_cursor != 0 && budget > 0);
  return contents_.rebase_cursor == 0;
}

} // namespace troupe
