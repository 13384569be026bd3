#pragma once

#include "store/containers/block_deque.hpp"
#include "store/keys/key.hpp"

#include <span>

namespace troupe {

/// A key that holds a list. An absent key reads as empty.
///
/// A short list is packed into its entry: one byte that counts the items, then the items. It is
/// kept short because every change may move it. A longer one is a `block_deque`.
class list_key : public key {
public:
  static constexpr value_type kind = value_type::list;

  explicit list_key(const key& opened) : key(opened) {}

  std::size_t size() const { return on_heap() ? blocks().size() : packed_items().count; }

  /// Calls `visit(item)` starting at the end `from`, after `skipped` items, until it returns false.
  template <class Visitor>
  void walk(side from, std::size_t skipped, Visitor visit) const {
    if (on_heap())
      blocks().walk(from, skipped, visit);
    else if (const item_run run = packed_items(); skipped < run.count)
      run.walk(from, skipped, visit);
  }

  /// Returns the item at distance `skipped` from the end `from`. Requires `skipped < size()`.
  std::string_view peek(side from, std::size_t skipped = 0) const {
    std::string_view result;
    walk(from, skipped, [&](std::string_view item) {
      result = item;
      return false;
    });
    return result;
  }

  /// Pushes the items one after the other.
  void push(side end, std::span<const std::string_view> items);
  /// Removes `count` items. Requires `count <= size()`.
  void pop(side end, std::size_t count);
  /// Inserts `item` at `index`. Requires `index <= size()`.
  void insert(std::size_t index, std::string_view item);
  void replace(std::size_t index, std::string_view item);
  /// Removes up to `limit` items equal to `value`, starting at the end `from`, and returns their
  /// count.
  std::size_t remove(side from, std::size_t limit, std::string_view value);

  static void save_packed(std::string_view payload, const key_writer& write);

private:
  struct large_list final : heap_value {
    explicit large_list(block_limits limits) : items(limits) {}
    explicit large_list(const block_deque& original) : items(original) {}

    bool free_incrementally(std::size_t& budget) noexcept override {
      return items.free_incrementally(budget);
    }
    std::unique_ptr<heap_value> clone() const override;
    std::unique_ptr<value_saver> start_saving(const key_writer& key) override;
    std::uint64_t relocate_parts(std::uint64_t cursor, relocator& mover) override {
      return items.relocate_blocks(cursor, mover);
    }

    block_deque items;
  };

  block_deque& blocks() const { return heap<large_list>().items; }
  item_run packed_items() const { return parse_packed_items(packed()); }
  static item_run parse_packed_items(std::string_view bytes) {
    if (bytes.empty())
      return {};
    return {bytes.data() + 1, bytes.data() + bytes.size(), load<std::uint8_t>(bytes.data())};
  }

  char* splice_items(item_run old, std::size_t bytes, std::size_t count);
  bool try_splice_packed(std::size_t index, std::size_t removed, std::string_view item);
  void unpack();
  void repack_if_small();
};

} // namespace troupe
