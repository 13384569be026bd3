#include "store/types/stream.hpp"

#include "store/types/stream_saver.hpp"

namespace troupe {

stream::~stream() {
  std::size_t budget = SIZE_MAX;
  blocks.delete_items(budget);
}

void stream::advance_revision() {
  thread_local std::uint64_t last_revision = 0;
  revision = ++last_revision;
}

stream_block* stream::find_block(stream_id id) const {
  const std::size_t count = blocks.count_through(id);
  return count > 0 ? blocks.at(count - 1) : nullptr;
}

std::optional<stream_entry> stream::find(stream_id id) const {
  const stream_block* block = find_block(id);
  const std::size_t index = block != nullptr ? block->count_below(id) : 0;
  if (block == nullptr || index == block->size() || block->at(index).id != id)
    return std::nullopt;
  return block->at(index);
}

entry_range stream::read_range(stream_id low, stream_id high, std::size_t count,
                               bool backwards) const {
  entry_range found;
  found.backwards_ = backwards;
  if (low > high)
    return found;
  const std::size_t first = std::max<std::size_t>(blocks.count_through(low), 1) - 1;
  const std::size_t end = high >= history.last_id ? blocks.size() : blocks.count_through(high);
  for (std::size_t step = 0; first + step < end && found.size_ < count; ++step) {
    const std::size_t rank = backwards ? end - 1 - step : first + step;
    const stream_block* block = blocks.at(rank);
    const std::size_t from = rank == first ? block->count_below(low) : 0;
    const std::size_t to = rank + 1 == end ? block->count_through(high) : block->size();
    const std::size_t part_size = std::min(to - from, count - found.size_);
    found.parts_.push_back({block, backwards ? to - part_size : from, part_size});
    found.size_ += part_size;
  }
  return found;
}

entry_range stream::read_after(stream_id id, std::size_t count) const {
  const auto low = id.next();
  return low && id < top_id() ? read_range(*low, stream_id::max(), count) : entry_range{};
}

std::size_t stream::count_entries_to_trim(const trim_rule& rule) const {
  const std::size_t surplus = length - std::min(length, rule.max_length);
  if (rule.min_id == stream_id{} && (!rule.approximate || surplus == 0))
    return surplus;
  std::size_t count = 0;
  for (std::size_t rank = 0; rank < blocks.size(); ++rank) {
    const stream_block& block = *blocks.at(rank);
    if (count + block.size() > rule.limit)
      break;
    if (count + block.size() > surplus && block.last_id() >= rule.min_id)
      return rule.approximate ? count : count + block.count_below(rule.min_id);
    count += block.size();
  }
  return count;
}

/// Whether an entry at or after `id` may have been deleted.
bool stream::has_gap_from(stream_id id) const {
  return length > 0 && history.max_deleted != stream_id{} && history.max_deleted >= id;
}

/// Returns `group_position::unknown` unless `id` is at an end of the stream. `first` is
/// `first_id()`.
std::int64_t stream::count_entries_added_through(stream_id id, stream_id first) const {
  const auto added = static_cast<std::int64_t>(history.entries_added);
  if (added == 0 || (length == 0 && id <= history.last_id))
    return added;
  if (id != stream_id{} && id < history.max_deleted)
    return group_position::unknown;
  if (id == history.last_id)
    return added;
  if (id > first || id > history.last_id || has_gap_from(first))
    return group_position::unknown;
  return added - static_cast<std::int64_t>(length) + (id == first ? 1 : 0);
}

group_position stream::get_position_after(group_position from, const entry_range& entries) const {
  const stream_id first = first_id();
  entries.for_each([&](const stream_entry& item) {
    if (from.entries_read != group_position::unknown && from.last_delivered >= first &&
        !has_gap_from(from.last_delivered))
      from.entries_read += from.entries_read < INT64_MAX ? 1 : 0;
    else
      from.entries_read = count_entries_added_through(item.id, first);
    from.last_delivered = item.id;
  });
  return from;
}

std::optional<std::int64_t> stream::get_lag(const group_position& position) const {
  const stream_id first = first_id();
  if (length == 0 || (position.last_delivered < first && history.max_deleted < first))
    return static_cast<std::int64_t>(length);
  const bool is_count_valid =
      position.entries_read != group_position::unknown && !has_gap_from(position.last_delivered);
  const std::int64_t read = is_count_valid
                                ? position.entries_read
                                : count_entries_added_through(position.last_delivered, first);
  if (read == group_position::unknown)
    return std::nullopt;
  return static_cast<std::int64_t>(history.entries_added - read);
}

bool stream::free_incrementally(std::size_t& budget) noexcept {
  for (; !groups.empty(); groups.erase(groups.begin())) {
    stream_group& group = groups.begin()->second;
    for (auto& consumers = group.consumers; !consumers.empty(); consumers.erase(consumers.begin()))
      if (!consumers.begin()->second.pending.free_incrementally(budget))
        return false;
    if (!group.pending.delete_items(budget) || budget == 0)
      return false;
    --budget;
  }
  return blocks.delete_items(budget);
}

std::unique_ptr<heap_value> stream::clone() const {
  auto copy = std::make_unique<stream>();
  copy->length = length;
  copy->history = history;
  copy->snapshot_version = snapshot_version;
  blocks.for_each([&](const stream_block* block) {
    copy->tail = &copy->blocks.adopt(std::make_unique<stream_block>(*block));
  });
  for (const auto& [name, group] : groups) {
    stream_group& new_group = get_or_create_by_name(copy->groups, name, snapshot_version);
    new_group.position = group.position;
    for (const auto& [consumer_name, consumer] : group.consumers) {
      stream_consumer& owner =
          get_or_create_by_name(new_group.consumers, consumer_name, snapshot_version);
      owner.seen_ms = consumer.seen_ms;
      owner.active_ms = consumer.active_ms;
      consumer.pending.for_each([&](const pending_entry* item) {
        pending_entry& new_entry = new_group.assign(item->id, nullptr, owner);
        new_entry = *item;
        new_entry.owner = &owner;
      });
    }
  }
  return copy;
}

std::uint64_t stream::relocate_parts(std::uint64_t cursor, relocator& mover) {
  constexpr std::size_t blocks_per_call = 64;
  const std::size_t end = std::min<std::size_t>(cursor + blocks_per_call, blocks.size());
  for (std::size_t rank = cursor; rank < end; ++rank) {
    stream_block* block = blocks.at(rank);
    if (mover.should_move(block->get_data()) || mover.should_move(block)) {
      auto* copy = new stream_block{*block};
      blocks.replace(block, copy);
      tail = tail == block ? copy : tail;
      delete block;
    }
  }
  blocks.relocate_nodes(cursor, end, mover);
  return end < blocks.size() ? end : 0;
}

std::unique_ptr<value_saver> stream::start_saving(const key_writer& key) {
  ++snapshot_version;
  return std::make_unique<stream_saver>(key, *this);
}

} // namespace troupe
