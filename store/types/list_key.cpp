#include "store/types/list_key.hpp"

#include "store/base/expect.hpp"
#include "store/keys/value_saver.hpp"

#include <array>

namespace troupe {

namespace {

constexpr std::size_t max_packed_bytes = 1024;
constexpr std::size_t max_packed_items = 255;

/// A large list is repacked only well below the limits, for hysteresis.
constexpr std::size_t repack_max_bytes = max_packed_bytes / 4;
constexpr std::size_t repack_max_items = 8;

block_limits get_block_limits(std::int64_t list_block) {
  if (list_block >= 0)
    return {8192, std::max<std::size_t>(list_block, 1)};
  return {std::size_t{2048} << -std::max<std::int64_t>(list_block, -5), SIZE_MAX};
}

/// Saves each block as a numbered part, because a block that is about to change is saved out of
/// order.
class list_saver final : public value_saver {
public:
  list_saver(const key_writer& key, block_deque& items)
      : value_saver(key),
        iterator_(items, [this, total = items.block_count()](std::size_t ordinal, item_run run) {
          write(effect::list_part, ordinal, total, run);
        }) {}

  bool save_until(std::size_t size) override {
    while (write.out.output.size() < size)
      if (!iterator_.visit_next())
        return true;
    return false;
  }

private:
  block_deque::snapshot_iterator iterator_;
};

} // namespace

std::unique_ptr<value_saver> list_key::large_list::start_saving(const key_writer& key) {
  return std::make_unique<list_saver>(key, items);
}

void list_key::save_packed(std::string_view payload, const key_writer& write) {
  write(effect::list_push, side::back, parse_packed_items(payload));
}

std::unique_ptr<heap_value> list_key::large_list::clone() const {
  return std::make_unique<large_list>(items);
}

/// Replaces the packed items `old` with `bytes` bytes for `count` items, and returns their address.
char* list_key::splice_items(item_run old, std::size_t bytes, std::size_t count) {
  const item_run all = packed_items();
  const std::size_t offset = 1 + (old.begin - all.begin);
  char* gap = exists() ? splice_packed(kind, offset, old.bytes(), bytes)
                       : store_packed(kind, offset + bytes, std::nullopt) + offset;
  store(gap - offset, static_cast<std::uint8_t>(all.count - old.count + count));
  return gap;
}

/// Replaces `removed` packed items at `index` with `item`. If the result would exceed the packing
/// limits, unpacks the list instead and returns false.
bool list_key::try_splice_packed(std::size_t index, std::size_t removed, std::string_view item) {
  const item_run all = packed_items();
  const item_run old = all.slice(index, index + removed);
  const std::size_t bytes = item_size(item);
  const std::size_t max_items =
      std::min(max_packed_items, get_block_limits(context().packing.list_block).items);
  if (all.bytes() - old.bytes() + bytes > max_packed_bytes || all.count - removed >= max_items) {
    unpack();
    return false;
  }
  put_item(splice_items(old, bytes, 1), item);
  return true;
}

void list_key::unpack() {
  auto unpacked = std::make_unique<large_list>(get_block_limits(context().packing.list_block));
  walk(side::front, 0, [&](std::string_view item) {
    unpacked->items.push(side::back, item);
    return true;
  });
  store_heap(kind, std::move(unpacked), expiry());
}

void list_key::repack_if_small() {
  const std::size_t count = blocks().size();
  if (count > repack_max_items || count > get_block_limits(context().packing.list_block).items / 2)
    return;
  std::array<char, repack_max_bytes> payload;
  payload[0] = static_cast<char>(count);
  std::size_t bytes = 1;
  walk(side::front, 0, [&](std::string_view item) {
    const std::size_t offset = std::exchange(bytes, bytes + item_size(item));
    if (bytes <= repack_max_bytes)
      put_item(&payload[offset], item);
    return bytes <= repack_max_bytes;
  });
  if (bytes <= repack_max_bytes)
    put(store_packed(kind, bytes, expiry()), {payload.data(), bytes});
}

void list_key::push(side end, std::span<const std::string_view> items) {
  begin_change(effect::list_push, end, items);
  for (const std::string_view item : items)
    if (on_heap() || !try_splice_packed(end == side::front ? 0 : size(), 0, item))
      blocks().push(end, item);
}

void list_key::pop(side end, std::size_t count) {
  const std::size_t length = size();
  expect(count <= length, "count <= size()");
  if (count == 0)
    return;
  begin_change(effect::list_pop, end, count);
  if (count == length) {
    drop();
  } else if (on_heap()) {
    blocks().pop(end, count);
    repack_if_small();
  } else {
    const std::size_t first = end == side::front ? 0 : length - count;
    splice_items(packed_items().slice(first, first + count), 0, 0);
  }
}

void list_key::insert(std::size_t index, std::string_view item) {
  expect(index <= size(), "index <= size()");
  begin_change(effect::list_insert, index, item);
  if (on_heap() || !try_splice_packed(index, 0, item))
    blocks().insert(index, item);
}

void list_key::replace(std::size_t index, std::string_view item) {
  expect(index < size(), "index < size()");
  begin_change(effect::list_replace, index, item);
  if (on_heap() || !try_splice_packed(index, 1, item))
    blocks().replace(index, item);
}

std::size_t list_key::remove(side from, std::size_t limit, std::string_view value) {
  std::size_t match_count = 0;
  std::size_t visited_count = 0;
  std::size_t before_first = 0;
  std::size_t through_last = 0;
  walk(from, 0, [&](std::string_view item) {
    if (item == value && match_count < limit) {
      before_first = match_count++ == 0 ? visited_count : before_first;
      through_last = visited_count + 1;
    }
    ++visited_count;
    return match_count < limit;
  });
  if (match_count == 0)
    return 0;

  const std::size_t first = from == side::front ? before_first : size() - through_last;
  const std::size_t last = first + through_last - before_first;
  begin_change(effect::list_remove, from, limit, value);
  if (match_count == size()) {
    drop();
  } else if (on_heap()) {
    blocks().remove(value, first, last);
    repack_if_small();
  } else {
    std::array<char, max_packed_bytes> scratch;
    const item_run range = packed_items().slice(first, last);
    const item_run kept = range.copy_without(value, scratch.data());
    put(splice_items(range, kept.bytes(), kept.count), {kept.begin, kept.end});
  }
  return match_count;
}

} // namespace troupe
