#pragma once

#include "store/base/memory.hpp"
#include "store/containers/item_run.hpp"

#include <boost/circular_buffer.hpp>

#include <functional>
#include <vector>

namespace troupe {

class relocator;

/// The maximum size of a block. A larger item gets a dedicated block.
struct block_limits {
  std::size_t bytes;
  std::size_t items;
};

/// A deque of byte strings, packed into bounded blocks. Pushes and pops move no other item, and
/// allocate nothing at a steady length. Indexing is a binary search. A change in the middle costs
/// one block's bytes, plus a few nanoseconds for each other block.
///
/// Invariant: no block is empty, and each slot's `position` is the previous slot's plus its item
/// count.
/// Invariant: blocks are modified only through `get_writable_block` and freed only by
/// `release_block`.
///
/// An item passed to a mutator must not be a view into the same deque.
class block_deque {
  struct block;

public:
  /// A snapshot iterator: visits each block once, with the contents it had at construction, while
  /// the deque is modified. A block is visited in order, or early if it is about to be modified or
  /// freed.
  class snapshot_iterator {
  public:
    using visitor = std::function<void(std::size_t ordinal, item_run items)>;

    snapshot_iterator(block_deque& deque, visitor visit);
    snapshot_iterator(const snapshot_iterator&) = delete;
    snapshot_iterator& operator=(const snapshot_iterator&) = delete;
    ~snapshot_iterator();

    /// Returns false if all have been visited.
    bool visit_next();

  private:
    friend class block_deque;

    void visit(block& pending);

    block_deque& deque_;
    visitor visit_;
    std::vector<block*> unvisited_; // By ordinal; null once visited.
    std::size_t next_ = 0;
  };

  explicit block_deque(block_limits limits);
  block_deque(const block_deque& other);
  block_deque& operator=(const block_deque&) = delete;
  ~block_deque();

  std::size_t size() const { return size_; }
  std::size_t block_count() const { return slots_.size(); }

  /// Calls `visit(item)` starting at the end `from`, after `skipped` items, until it returns false.
  template <class Visitor>
  void walk(side from, std::size_t skipped, Visitor& visit) const {
    if (skipped >= size_)
      return;
    const bool forward = from == side::front;
    const location start = locate_item(forward ? skipped : size_ - 1 - skipped);
    skipped = forward ? start.index : items(start.slot).count - 1 - start.index;
    for (std::size_t slot_index = start.slot;
         slot_index < slots_.size() && items(slot_index).walk(from, skipped, visit); skipped = 0)
      forward ? ++slot_index : --slot_index;
  }

  void push(side end, std::string_view item);
  /// Removes `count` items. Requires `count <= size()`.
  void pop(side end, std::size_t count);
  /// Inserts `item` at `index`. Requires `index <= size()`.
  void insert(std::size_t index, std::string_view item);
  void replace(std::size_t index, std::string_view item);
  /// Removes the items equal to `value` in the index range [first, last).
  void remove(std::string_view value, std::size_t first, std::size_t last);

  /// Frees up to `budget` blocks and decrements `budget`. Returns true if none remain.
  bool free_incrementally(std::size_t& budget) noexcept;
  /// Relocates a few blocks from index `first`, and returns the next index, or 0 after the last. No
  /// `snapshot_iterator` may be running.
  std::size_t relocate_blocks(std::size_t first, relocator& mover);

private:
  /// Followed by `capacity` bytes, of which those from `begin` to `end` hold items.
  struct block {
    char* data() { return reinterpret_cast<char*>(this + 1); }
    item_run items() const {
      const char* bytes = reinterpret_cast<const char*>(this + 1);
      return {bytes + begin, bytes + end, count};
    }
    void append(item_run appended);

    std::uint32_t capacity;
    std::uint32_t begin = 0;
    std::uint32_t end = 0;
    std::uint32_t count = 0;
    /// The block's ordinal plus one until the active `snapshot_iterator` visits it; otherwise 0.
    std::uint32_t pending_ordinal = 0;
  };

  struct slot {
    const block* storage;
    /// The index of the block's first item, plus an offset that all slots share.
    std::int64_t position;
  };

  struct location {
    std::size_t slot;
    std::size_t index;
  };

  item_run items(std::size_t slot_index) const { return slots_[slot_index].storage->items(); }
  location locate_item(std::size_t index) const;
  bool is_within_limits(std::size_t bytes, std::size_t count) const {
    return bytes <= limits_.bytes && count <= limits_.items;
  }

  block* make_block(std::size_t min_capacity);
  block& get_writable_block(slot& owner);
  void release_block(const block* released) noexcept;

  block& add_block(std::size_t slot_index, std::int64_t position, std::size_t min_capacity);
  void add_end_block(side end, std::size_t needed);
  block& reserve_in_block(std::size_t slot_index, std::size_t extra_bytes);
  std::size_t split_before(std::size_t index);
  void splice(std::size_t index, std::size_t removed, std::string_view item);
  void merge_around(std::size_t first, std::size_t last);
  void update_positions(std::size_t first, std::size_t last);
  void shrink_slots();

  boost::circular_buffer<slot, counted_allocator<slot>> slots_;
  std::size_t size_ = 0;
  /// The most recently released block, kept for reuse.
  block* spare_ = nullptr;
  snapshot_iterator* iterator_ = nullptr;
  block_limits limits_;
};

} // namespace troupe
