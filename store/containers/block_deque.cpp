#include "store/containers/block_deque.hpp"

#include "store/base/expect.hpp"
#include "store/base/relocator.hpp"

#include <utility>

namespace troupe {

namespace {

constexpr std::size_t max_spare_bytes = std::size_t{64} << 10;
constexpr std::size_t min_slots = 4;

} // namespace

void block_deque::block::append(item_run appended) {
  put(data() + end, {appended.begin, appended.end});
  end += appended.bytes();
  count += appended.count;
}

block_deque::snapshot_iterator::snapshot_iterator(block_deque& deque, visitor visit)
    : deque_(deque), visit_(std::move(visit)) {
  unvisited_.reserve(deque.slots_.size());
  for (slot& entry : deque.slots_) {
    block* marked = unvisited_.emplace_back(&deque.get_writable_block(entry));
    marked->pending_ordinal = unvisited_.size();
  }
  deque.iterator_ = this;
}

block_deque::snapshot_iterator::~snapshot_iterator() {
  for (block* skipped : unvisited_)
    if (skipped != nullptr)
      skipped->pending_ordinal = 0;
  deque_.iterator_ = nullptr;
}

bool block_deque::snapshot_iterator::visit_next() {
  while (next_ < unvisited_.size() && unvisited_[next_] == nullptr)
    ++next_;
  if (next_ == unvisited_.size())
    return false;
  visit(*unvisited_[next_]);
  return true;
}

void block_deque::snapshot_iterator::visit(block& pending) {
  const std::size_t ordinal = std::exchange(pending.pending_ordinal, 0) - 1;
  unvisited_[ordinal] = nullptr;
  visit_(ordinal, pending.items());
}

block_deque::block_deque(block_limits limits)
    : limits_{limits.bytes - sizeof(block), limits.items} {}

block_deque::block_deque(const block_deque& other)
    : block_deque({other.limits_.bytes + sizeof(block), other.limits_.items}) {
  for (const slot& original : other.slots_) {
    const item_run run = original.storage->items();
    add_block(slots_.size(), original.position, run.bytes()).append(run);
  }
  size_ = other.size_;
}

block_deque::~block_deque() {
  std::size_t budget = SIZE_MAX;
  free_incrementally(budget);
  release_block(nullptr);
}

bool block_deque::free_incrementally(std::size_t& budget) noexcept {
  for (; budget > 0 && !slots_.empty(); --budget) {
    size_ -= slots_.back().storage->count;
    release_block(slots_.back().storage);
    slots_.pop_back();
  }
  return slots_.empty();
}

std::size_t block_deque::relocate_blocks(std::size_t first, relocator& mover) {
  constexpr std::size_t blocks_per_call = 64;
  if (mover.should_move(spare_))
    release_block(nullptr);
  const std::size_t end = std::min(first + blocks_per_call, slots_.size());
  for (std::size_t index = first; index < end; ++index) {
    block& stored = get_writable_block(slots_[index]);
    slots_[index].storage = mover.relocate(&stored, sizeof(block) + stored.capacity);
  }
  return end < slots_.size() ? end : 0;
}

/// Returns an empty block with a capacity of at least `min_capacity` bytes.
block_deque::block* block_deque::make_block(std::size_t min_capacity) {
  if (spare_ != nullptr && spare_->capacity >= min_capacity &&
      spare_->capacity <= 2 * min_capacity) {
    *spare_ = {spare_->capacity};
    return std::exchange(spare_, nullptr);
  }
  const std::size_t bytes = allocation_size(sizeof(block) + min_capacity);
  return new (allocate(bytes)) block{static_cast<std::uint32_t>(bytes - sizeof(block))};
}

block_deque::block& block_deque::get_writable_block(slot& owner) {
  block& target = *const_cast<block*>(owner.storage);
  if (target.pending_ordinal != 0) [[unlikely]]
    iterator_->visit(target);
  return target;
}

/// Keeps `released` as the spare block, unless it exceeds `max_spare_bytes`. Null frees the spare.
void block_deque::release_block(const block* released) noexcept {
  auto* unused = const_cast<block*>(released);
  if (unused != nullptr && unused->pending_ordinal != 0) [[unlikely]]
    iterator_->visit(*unused);
  if (unused == nullptr || unused->capacity <= max_spare_bytes)
    std::swap(unused, spare_);
  if (unused != nullptr)
    deallocate(unused, sizeof(block) + unused->capacity);
}

block_deque::location block_deque::locate_item(std::size_t index) const {
  const std::int64_t position = slots_.front().position + static_cast<std::int64_t>(index);
  std::size_t slot_index = 0;
  if (position >= slots_.back().position)
    slot_index = slots_.size() - 1;
  else if (position >= slots_[1].position)
    slot_index = std::partition_point(slots_.begin(), slots_.end(),
                                      [&](const slot& next) { return next.position <= position; }) -
                 slots_.begin() - 1;
  return {slot_index, static_cast<std::size_t>(position - slots_[slot_index].position)};
}

/// Inserts an empty block, for the caller to fill, at `slot_index`.
block_deque::block& block_deque::add_block(std::size_t slot_index, std::int64_t position,
                                           std::size_t min_capacity) {
  if (slots_.full())
    slots_.set_capacity(std::max(min_slots, 2 * slots_.size()));
  const slot added{make_block(min_capacity), position};
  const auto where = slots_.begin() + static_cast<std::ptrdiff_t>(slot_index);
  return get_writable_block(*(slot_index < slots_.size() / 2 ? slots_.rinsert(where, added)
                                                             : slots_.insert(where, added)));
}

/// Adds a block at `end`, with twice the bytes used in the adjacent block, so that short deques
/// stay small.
void block_deque::add_end_block(side end, std::size_t needed) {
  const slot* end_slot = slots_.empty()       ? nullptr
                         : end == side::front ? &slots_[0]
                                              : &slots_.back();
  const std::size_t bytes = end_slot != nullptr ? 2 * end_slot->storage->items().bytes() : 0;
  const std::size_t min_capacity =
      needed * std::clamp<std::size_t>(std::min(bytes, limits_.bytes) / needed, 1, limits_.items);
  const std::int64_t first = end_slot != nullptr ? slots_.front().position : 0;
  if (end == side::front) {
    block& added = add_block(0, first, min_capacity);
    added.begin = added.end = added.capacity;
  } else {
    add_block(slots_.size(), first + static_cast<std::int64_t>(size_), min_capacity);
  }
}

void block_deque::push(side end, std::string_view item) {
  const std::size_t bytes = item_size(item);
  const bool at_front = end == side::front;
  const auto get_end_slot = [&]() -> slot& { return at_front ? slots_.front() : slots_.back(); };
  const auto has_capacity = [&](const block& last) {
    return bytes <= (at_front ? last.begin : last.capacity - last.end) &&
           is_within_limits(last.items().bytes() + bytes, last.count + 1);
  };
  if (slots_.empty() || !has_capacity(*get_end_slot().storage)) [[unlikely]]
    add_end_block(end, bytes);
  block& target = get_writable_block(get_end_slot());
  ++target.count;
  ++size_;
  if (at_front) {
    --slots_.front().position;
    target.begin -= bytes;
    put_item(target.data() + target.begin, item);
  } else {
    target.end += bytes;
    put_item(target.data() + target.end - bytes, item);
  }
}

void block_deque::pop(side end, std::size_t count) {
  expect(count <= size_, "count <= size()");
  const bool at_front = end == side::front;
  size_ -= count;
  while (count > 0) {
    slot& end_slot = at_front ? slots_.front() : slots_.back();
    if (count < end_slot.storage->count) {
      block& target = get_writable_block(end_slot);
      if (at_front) {
        target.begin = target.items().seek(count) - target.data();
        end_slot.position += static_cast<std::int64_t>(count);
      } else {
        target.end = target.items().seek(target.count - count) - target.data();
      }
      target.count -= count;
      return;
    }
    count -= end_slot.storage->count;
    release_block(end_slot.storage);
    at_front ? slots_.pop_front() : slots_.pop_back();
    shrink_slots();
  }
}

void block_deque::insert(std::size_t index, std::string_view item) {
  if (index == 0 || index == size_)
    push(index == 0 ? side::front : side::back, item);
  else
    splice(index, 0, item);
}

void block_deque::replace(std::size_t index, std::string_view item) {
  splice(index, 1, item);
}

/// Ensures that the block at `slot_index` has `extra_bytes` free after its items.
block_deque::block& block_deque::reserve_in_block(std::size_t slot_index, std::size_t extra_bytes) {
  const block* old = slots_[slot_index].storage;
  if (old->end + extra_bytes > old->capacity) {
    const std::size_t bytes = old->items().bytes() + extra_bytes;
    block* larger = make_block(bytes);
    larger->append(old->items());
    slots_[slot_index].storage = larger;
    release_block(old);
  }
  return get_writable_block(slots_[slot_index]);
}

/// Makes item `index` the first of a block, and returns that block's slot.
std::size_t block_deque::split_before(std::size_t index) {
  const auto [slot_index, kept] = locate_item(index);
  if (kept == 0)
    return slot_index;
  const item_run tail = items(slot_index).slice(kept, items(slot_index).count);
  const std::int64_t position = slots_[slot_index].position + static_cast<std::int64_t>(kept);
  add_block(slot_index + 1, position, tail.bytes()).append(tail);
  block& head = get_writable_block(slots_[slot_index]);
  head.end -= tail.bytes();
  head.count = kept;
  return slot_index + 1;
}

/// Replaces `removed` items (0 or 1) at `index` with `item`.
void block_deque::splice(std::size_t index, std::size_t removed, std::string_view item) {
  expect(index < size_, "index < size()");
  const std::size_t bytes = item_size(item);
  auto [slot_index, before] = locate_item(index);
  const item_run run = items(slot_index);
  const item_run old = run.slice(before, before + removed);
  const std::size_t other_bytes = run.bytes() - old.bytes();
  const std::size_t first_changed = slot_index;
  std::size_t last_changed = slot_index;
  if (other_bytes > 0 && is_within_limits(other_bytes + bytes, run.count - removed + 1)) {
    const std::size_t offset = old.begin - run.begin;
    block& target = reserve_in_block(slot_index, bytes - std::min(bytes, old.bytes()));
    char* gap = target.data() + target.begin + offset;
    if (bytes != old.bytes())
      std::memmove(gap + bytes, gap + old.bytes(), other_bytes - offset);
    put_item(gap, item);
    target.end = target.begin + other_bytes + bytes;
    target.count += 1 - removed;
  } else {
    slot_index = split_before(index);
    if (removed > 0 && items(slot_index).count > 1)
      split_before(index + 1);
    if (removed > 0)
      release_block(std::exchange(slots_[slot_index].storage, make_block(bytes)));
    block& dedicated = removed > 0 ? get_writable_block(slots_[slot_index])
                                   : add_block(slot_index, slots_[slot_index].position, bytes);
    dedicated.end = put_item(dedicated.data(), item) - dedicated.data();
    dedicated.count = 1;
    last_changed = std::min(slot_index + 1, slots_.size() - 1);
  }
  size_ += 1 - removed;
  merge_around(first_changed, last_changed);
}

void block_deque::remove(std::string_view value, std::size_t first, std::size_t last) {
  expect(first < last && last <= size_, "first < last <= size()");
  const location start = locate_item(first);
  const location stop = locate_item(last - 1);
  const auto differs = [&](std::string_view item) { return item != value; };
  for (std::size_t slot_index = start.slot; slot_index <= stop.slot; ++slot_index) {
    const auto searched = [&] {
      return items(slot_index)
          .slice(slot_index == start.slot ? start.index : 0,
                 slot_index == stop.slot ? stop.index + 1 : items(slot_index).count);
    };
    if (searched().walk(side::front, 0, differs))
      continue;
    block& target = get_writable_block(slots_[slot_index]);
    const item_run range = searched();
    char* to = target.data() + (range.begin - target.data());
    const item_run kept = range.copy_without(value, to);
    std::memmove(to + kept.bytes(), range.end, target.items().end - range.end);
    target.end -= range.bytes() - kept.bytes();
    target.count -= range.count - kept.count;
    size_ -= range.count - kept.count;
  }
  merge_around(start.slot, stop.slot);
}

/// Restores the invariants after changes to slots `first` to `last`. Merges adjacent blocks that
/// together fill at most 3/4 of a block, so that the result does not soon split again.
void block_deque::merge_around(std::size_t first, std::size_t last) {
  first -= first > 0 ? 1 : 0;
  const std::size_t stop = std::min(last + 2, slots_.size());
  std::size_t kept = first;
  for (std::size_t slot_index = first; slot_index < stop; ++slot_index) {
    const item_run run = items(slot_index);
    const item_run before = kept > first ? items(kept - 1) : item_run{};
    const bool should_merge =
        kept > first && is_within_limits((before.bytes() + run.bytes()) * 4 / 3,
                                         (before.count + run.count) * 4 / 3);
    if (run.count > 0 && !should_merge) {
      slots_[kept++] = slots_[slot_index];
      continue;
    }
    if (run.count > 0)
      reserve_in_block(kept - 1, run.bytes()).append(run);
    release_block(slots_[slot_index].storage);
  }
  if (kept < stop) {
    const auto gap = slots_.begin() + static_cast<std::ptrdiff_t>(kept);
    const auto gap_end = slots_.begin() + static_cast<std::ptrdiff_t>(stop);
    kept < slots_.size() - stop ? slots_.rerase(gap, gap_end) : slots_.erase(gap, gap_end);
    shrink_slots();
  }
  update_positions(first, kept);
}

/// Corrects the positions from slot `first` up to `last`, and on whichever side has fewer slots.
void block_deque::update_positions(std::size_t first, std::size_t last) {
  if (first == last)
    return;
  std::int64_t next = slots_[first].position;
  for (std::size_t slot_index = first; slot_index < last; ++slot_index) {
    slots_[slot_index].position = next;
    next += slots_[slot_index].storage->count;
  }
  const std::int64_t offset_error = last < slots_.size() ? slots_[last].position - next : 0;
  if (offset_error == 0)
    return;
  if (last < slots_.size() / 2)
    for (std::size_t slot_index = 0; slot_index < last; ++slot_index)
      slots_[slot_index].position += offset_error;
  else
    for (std::size_t slot_index = last; slot_index < slots_.size(); ++slot_index)
      slots_[slot_index].position -= offset_error;
}

void block_deque::shrink_slots() {
  if (slots_.capacity() > 4 * min_slots && slots_.size() < slots_.capacity() / 4)
    slots_.set_capacity(std::max(min_slots, 2 * slots_.size()));
}

} // namespace troupe
