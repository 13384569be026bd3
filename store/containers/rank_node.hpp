#pragma once

#include "store/base/bytes.hpp"
#include "store/base/memory.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <numeric>
#include <utility>

// The nodes of `rank_tree`. Slots are stored as a structure of arrays, so that a search reads only
// the column that it needs.

namespace troupe {

struct rank_node : counted {
  std::size_t size = 0;
};

template <class T>
void prefetch_object(const T& object) {
  constexpr std::size_t cache_line_bytes = 64;
#pragma GCC unroll 16
  for (std::size_t index = 0; index < sizeof(T); index += cache_line_bytes)
    prefetch_address(reinterpret_cast<const char*>(&object) + index);
}

/// Copies slots within a node or between two. Neither size changes.
template <class Node>
void copy_slots(Node& to, std::size_t to_slot, const Node& from, std::size_t from_slot,
                std::size_t count) {
  Node::for_each_column([&](auto column) {
    std::memmove(static_cast<void*>((to.*column).data() + to_slot),
                 static_cast<const void*>((from.*column).data() + from_slot),
                 count * (sizeof(to.*column) / Node::capacity));
  });
}

/// Adds `count` slots at `slot`, for the caller to fill.
template <class Node>
void insert_slots(Node& node, std::size_t slot, std::size_t count) {
  copy_slots(node, slot + count, node, slot, node.size - slot);
  node.size += count;
}

template <class Node>
void erase_slots(Node& node, std::size_t slot, std::size_t count) {
  node.size -= count;
  copy_slots(node, slot, node, slot + count, node.size - slot);
}

template <class Node>
void move_slots(Node& to, std::size_t to_slot, Node& from, std::size_t from_slot,
                std::size_t count) {
  insert_slots(to, to_slot, count);
  copy_slots(to, to_slot, from, from_slot, count);
  erase_slots(from, from_slot, count);
}

template <class Item, class Order>
struct rank_leaf : rank_node {
  static constexpr std::size_t capacity = (512 - sizeof(rank_node)) / sizeof(std::array<Item, 1>);

  static void for_each_column(auto&& visit) { visit(&rank_leaf::items); }
  std::size_t item_count() const { return size; }
  auto get_first_sort_key() const { return Order::get_sort_key(items[0]); }

  /// Counts the items that satisfy `before`. Reading an item may miss the cache, so items are
  /// prefetched in two rounds: the last of each group, then the group that contains the boundary.
  template <class Before>
  std::size_t partition_point(const Before& before) const {
    constexpr std::size_t group_size = 8;
    const auto count_before = [&](std::size_t from, std::size_t end, std::size_t step) {
      for (std::size_t index = from; index < end; index += step)
        Order::prefetch(items[index]);
      std::size_t count = 0;
      for (std::size_t index = from; index < end; index += step)
        count += before(Order::get_sort_key(items[index]), items[index]);
      return count;
    };
    const std::size_t start = group_size * count_before(group_size - 1, size, group_size);
    return start + count_before(start, std::min(start + group_size - 1, size), 1);
  }

  std::array<Item, capacity> items;
};

/// Stores, for each child, its first item, that item's sort key, and the subtree's item count.
template <class Item, class Order>
struct rank_branch : rank_node {
  using sort_key_type = decltype(Order::get_sort_key(std::declval<Item>()));
  static constexpr std::size_t capacity = 31;

  static void for_each_column(auto&& visit) {
    visit(&rank_branch::sort_keys);
    visit(&rank_branch::children);
    visit(&rank_branch::counts);
    visit(&rank_branch::items);
  }
  std::size_t count_items_before(std::size_t slot) const {
    return std::reduce(counts.begin(), counts.begin() + slot, std::size_t{0});
  }
  std::size_t item_count() const { return count_items_before(size); }
  sort_key_type get_first_sort_key() const { return sort_keys[0]; }

  /// Returns the last child whose first item satisfies `before`, or 0 if there is none.
  template <class Before>
  std::size_t find_child(const Before& before) const {
    std::size_t slot = 0;
    for (std::size_t span = size; span > 1; span -= span / 2) {
      const std::size_t middle = slot + span / 2;
      slot = before(sort_keys[middle], items[middle]) ? middle : slot;
    }
    return slot;
  }

  template <class Child>
  Child& child(std::size_t slot) const {
    return *static_cast<Child*>(children[slot]);
  }

  template <class Child>
  void refresh_first(std::size_t slot) {
    items[slot] = child<Child>(slot).items[0];
    sort_keys[slot] = child<Child>(slot).get_first_sort_key();
  }

  template <class Child>
  void refresh(std::size_t slot) {
    refresh_first<Child>(slot);
    counts[slot] = child<Child>(slot).item_count();
  }

  /// Distributes slots evenly between children `slot` and `slot + 1`.
  template <class Child>
  void rebalance(std::size_t slot) {
    auto& left = child<Child>(slot);
    auto& right = child<Child>(slot + 1);
    const std::size_t half = (left.size + right.size) / 2;
    if (left.size > half)
      move_slots(right, 0, left, half, left.size - half);
    else
      move_slots(left, left.size, right, 0, half - left.size);
    refresh<Child>(slot);
    refresh<Child>(slot + 1);
  }

  /// Frees a slot in the full child `slot`, or returns false if this node must be split first.
  /// Rebalancing with a sibling before splitting keeps nodes about 85% full under random insertion,
  /// and 95% full under ascending or descending insertion.
  template <class Child>
  bool split_or_rebalance(std::size_t slot) {
    const auto has_free_slots = [&](std::size_t index) {
      return children[index]->size + 4 <= Child::capacity;
    };
    if (slot > 0 && has_free_slots(slot - 1)) {
      rebalance<Child>(slot - 1);
      return true;
    }
    if (slot + 1 == size || !has_free_slots(slot + 1)) {
      if (size == capacity)
        return false;
      auto* sibling = new Child;
      insert_slots(*this, slot + 1, 1);
      children[slot + 1] = sibling;
    }
    rebalance<Child>(slot);
    return true;
  }

  /// Call after a removal under child `slot`. If the child is less than a third full, merges or
  /// rebalances it with a sibling.
  template <class Child>
  void merge_or_rebalance(std::size_t slot, bool first_changed) {
    if (children[slot]->size >= Child::capacity / 3) [[likely]] {
      if (first_changed)
        refresh_first<Child>(slot);
      return;
    }
    slot -= slot > 0 ? 1 : 0;
    auto& left = child<Child>(slot);
    auto& right = child<Child>(slot + 1);
    if (left.size + right.size >= Child::capacity) {
      rebalance<Child>(slot);
      return;
    }
    move_slots(left, left.size, right, 0, right.size);
    delete &right;
    erase_slots(*this, slot + 1, 1);
    refresh<Child>(slot);
  }

  std::array<sort_key_type, capacity> sort_keys;
  std::array<rank_node*, capacity> children;
  std::array<std::size_t, capacity> counts;
  std::array<Item, capacity> items;
};

} // namespace troupe
