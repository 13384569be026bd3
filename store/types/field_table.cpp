#include "store/types/field_table.hpp"

#include "store/types/large_zset.hpp"
#include "store/types/member_saver.hpp"

#include <limits>

namespace troupe {

namespace {

template <bool WithValues>
struct saved_field {
  using item = field_record<WithValues>;

  static std::size_t bytes(const item& record) { return item::get_encoded_size(record.read()); }
  void save(const item& record, const key_writer& write) const {
    describe_field<WithValues>(record.read(), write);
    if (const due_time time = table->get_expiry(record.name()); time != no_expiry)
      write(effect::hash_set_expiry, record.name(), std::optional{time});
  }

  const field_table<WithValues>* table;
};

template <bool WithValues>
using field_saver = member_saver<saved_field<WithValues>>;

/// Subtracted from the score of a time that follows the wall clock, which makes it negative.
constexpr double wall_clock_bias = 0x1p47;

double to_score(due_time time) {
  return static_cast<double>(time.get_duration().count()) -
         (time.follows_wall_clock() ? wall_clock_bias : 0);
}

due_time get_expiry_time(const zset_node& node) {
  const auto to_duration = [](double ms) {
    return std::chrono::milliseconds{static_cast<std::int64_t>(ms)};
  };
  if (node.score < 0)
    return unix_ms{to_duration(node.score + wall_clock_bias)};
  return store_time{to_duration(node.score)};
}

std::size_t count_below(const large_zset& expiry_index, double score) {
  return expiry_index.by_rank().partition_point(
      [score](double other, auto) { return other < score; });
}

const zset_node& find_earliest_node(const large_zset& expiry_index, const store_clock& clock) {
  const zset_node& first = *expiry_index.by_rank().at(0);
  const std::size_t wall_count = first.score < 0 ? count_below(expiry_index, 0) : 0;
  if (wall_count == expiry_index.by_rank().size())
    return first;
  const zset_node& other = *expiry_index.by_rank().at(wall_count);
  return clock.resolve(get_expiry_time(other)) < clock.resolve(get_expiry_time(first)) ? other
                                                                                       : first;
}

} // namespace

template <bool WithValues>
field_table<WithValues>::field_table() = default;

template <bool WithValues>
std::unique_ptr<value_saver> field_table<WithValues>::start_saving(const key_writer& key) {
  return std::make_unique<field_saver<WithValues>>(key, records_, saved_field<WithValues>{this});
}

template <bool WithValues>
field_table<WithValues>::~field_table() {
  std::size_t unlimited = std::numeric_limits<std::size_t>::max();
  records_.free_incrementally(unlimited, free_record);
}

template <bool WithValues>
void field_table<WithValues>::free_record(record* removed) noexcept {
  deallocate(removed, record::get_encoded_size(removed->read()));
}

template <bool WithValues>
void field_table<WithValues>::put(lookup_result lookup, field item) {
  field_saver<WithValues>::before_change(*this, item.name, lookup.hash,
                                         lookup.found ? lookup.found.get() : nullptr);
  const std::size_t bytes = record::get_encoded_size(item);
  if (!lookup.found) {
    records_.reserve(lookup.hash);
    records_.insert(lookup.hash, record::write(allocate(bytes), item));
    return;
  }
  record* old = lookup.found.get();
  if (allocation_size(bytes) == allocation_size(record::get_encoded_size(old->read()))) {
    record::write(old, item);
  } else {
    lookup.found.replace(record::write(allocate(bytes), item));
    free_record(old);
  }
}

template <bool WithValues>
void field_table<WithValues>::erase(lookup_result lookup) {
  record* removed = lookup.found.get();
  field_saver<WithValues>::before_change(*this, removed->name(), lookup.hash, removed);
  records_.erase(lookup.hash, lookup.found);
  free_record(removed);
}

template <bool WithValues>
due_time field_table<WithValues>::get_expiry(std::string_view name, std::uint64_t hash) const {
  const auto found =
      expiry_index ? expiry_index->by_name().find(name, hash) : large_zset::table::cursor{};
  return found ? get_expiry_time(*found.get()) : no_expiry;
}

template <bool WithValues>
void field_table<WithValues>::set_expiry(lookup_result lookup, due_time time) {
  const std::string_view name = lookup.found->name();
  const large_zset::lookup_result old{lookup.hash,
                                      expiry_index ? expiry_index->by_name().find(name, lookup.hash)
                                                   : large_zset::table::cursor{}};
  if (!old.found && time == no_expiry)
    return;
  field_saver<WithValues>::before_change(*this, name, lookup.hash, lookup.found.get());
  const auto score = to_score(time);
  const bool was_first = old.found && get_expiry_time(*old.found.get()) == first_deadline_;
  if (!expiry_index)
    expiry_index = std::make_unique<large_zset>();
  if (!old.found)
    expiry_index->insert(lookup.hash, {name, score});
  else if (time != no_expiry)
    expiry_index->rescore(old, score);
  else if (expiry_index->by_rank().size() > 1)
    expiry_index->erase(old);
  else
    expiry_index.reset();
  if (was_first)
    first_deadline_ = expiry_index ? get_expiry_time(*expiry_index->by_rank().at(0)) : no_expiry;
  else if (time.get_bits() < first_deadline_.get_bits())
    first_deadline_ = time;
}

template <bool WithValues>
store_time field_table<WithValues>::next_field_expiry(const store_clock& clock) const {
  return clock.resolve(first_deadline_.follows_wall_clock()
                           ? get_expiry_time(find_earliest_node(*expiry_index, clock))
                           : first_deadline_);
}

template <bool WithValues>
std::size_t field_table<WithValues>::count_expired(const store_clock& clock,
                                                   store_time time) const {
  return count_below(*expiry_index, to_score(clock.to_wall(time))) +
         count_below(*expiry_index, to_score(time)) - count_below(*expiry_index, 0);
}

template <bool WithValues>
std::string_view field_table<WithValues>::find_first_expiring(const store_clock& clock) const {
  return find_earliest_node(*expiry_index, clock).name();
}

template <bool WithValues>
bool field_table<WithValues>::free_incrementally(std::size_t& budget) noexcept {
  return (!expiry_index || expiry_index->free_incrementally(budget)) &&
         records_.free_incrementally(budget, free_record);
}

template <bool WithValues>
std::unique_ptr<heap_value> field_table<WithValues>::clone() const {
  auto copy = std::make_unique<field_table>();
  copy->reserve_fields(records_.size());
  copy->first_deadline_ = first_deadline_;
  records_.for_each(
      [&](const record* item) { copy->put({hash_name(item->name()), {}}, item->read()); });
  if (expiry_index)
    copy->expiry_index.reset(static_cast<large_zset*>(expiry_index->clone().release()));
  return copy;
}

template <bool WithValues>
std::uint64_t field_table<WithValues>::relocate_parts(std::uint64_t cursor, relocator& mover) {
  const std::uint64_t next_hash = records_.relocate_segment(cursor, mover, [&](record* item) {
    return mover.relocate(item, record::get_encoded_size(item->read()));
  });
  // Both cursors are hashes. Subtracting 1 wraps the end cursor, 0, to the maximum.
  for (std::uint64_t hash = cursor; expiry_index;)
    if ((hash = expiry_index->relocate_parts(hash, mover)) - 1 >= next_hash - 1)
      break;
  return next_hash;
}

template <bool WithValues>
void field_table<WithValues>::prefetch(std::string_view name, int step) const {
  const std::uint64_t hash = hash_name(name);
  if (expiry_index)
    expiry_index->prefetch(name, step);
  if (step == 0) {
    records_.prefetch(hash);
  } else if (const auto* candidate = reinterpret_cast<const char*>(records_.find_candidate(hash))) {
    prefetch_address(candidate);
    if constexpr (WithValues)
      prefetch_address(candidate + 64);
  }
}

template class field_table<false>;
template class field_table<true>;

} // namespace troupe
