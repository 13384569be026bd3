#pragma once

#include "store/base/expect.hpp"
#include "store/base/relocator.hpp"
#include "store/containers/rank_node.hpp"

#include <algorithm>
#include <cstdint>
#include <span>
#include <type_traits>

namespace troupe {

/// An order-statistic B+ tree: distinct sorted items, found by value or by rank in logarithmic
/// time. An item is a small value with `==`, such as a non-owning pointer. Visitors must not modify
/// the tree. `Order` has three static functions:
///
///   get_sort_key(item)    a number that orders items; branches cache it to avoid reading items
///   is_less_on_tie(a, b)  whether `a` precedes `b` when their sort keys are equal
///   prefetch(item)        prefetches the memory that those two read
///
/// Invariant: all leaves are equally deep, and every node but the root is at least a third full.
template <class Item, class Order>
class rank_tree {
  using leaf = rank_leaf<Item, Order>;
  using branch = rank_branch<Item, Order>;
  static_assert(std::is_trivially_copyable_v<Item> && leaf::capacity >= 12);

public:
  rank_tree() = default;
  rank_tree(const rank_tree&) = delete;
  rank_tree& operator=(const rank_tree&) = delete;
  ~rank_tree() {
    std::size_t budget = SIZE_MAX;
    free_incrementally(budget);
  }

  std::size_t size() const { return size_; }

  /// `rank` counts from 0 and is less than `size()`.
  Item at(std::size_t rank) const { return find_path_to_rank(rank).item(); }

  /// The item must be in the tree.
  std::size_t get_rank(Item item) const { return get_path_rank(find_path_to_item(item)); }

  /// Counts the items that satisfy `before(sort_key, item)`, which must partition the tree.
  template <class Before>
  std::size_t partition_point(const Before& before) const {
    return get_path_rank(find_path_to_partition(before));
  }

  /// Visits the `count` items that start at rank `first`, from the last of them if `backwards`.
  template <class Visit>
  void walk(std::size_t first, std::size_t count, bool backwards, Visit&& visit) const {
    while (count > 0) {
      const path item_path = find_path_to_rank(backwards ? first + count - 1 : first);
      const std::size_t run_size =
          std::min(count, backwards ? item_path.slot + 1 : item_path.remaining_count());
      const std::span run = item_path.prefetch_items(
          backwards ? item_path.slot + 1 - run_size : item_path.slot, run_size);
      for (std::size_t index = 0; index < run_size; ++index)
        visit(run[backwards ? run_size - 1 - index : index]);
      first += backwards ? 0 : run_size;
      count -= run_size;
    }
  }

  /// `item` must not be in the tree. Gives the strong exception guarantee.
  void insert(Item item) {
    insert_at(item, [&] { return find_path_to_partition(make_at_most_predicate(item)); });
  }
  /// Inserts an item that is greater than all others, without reading them.
  void append(Item item) {
    insert_at(item, [&] {
      return descend([](const branch& node) { return node.size - 1; },
                     [](const leaf& node) { return node.size; });
    });
  }

  /// Prefetches the node `level` levels above the leaf for `item`, reading its ancestors.
  /// Descending one level at a time for many items overlaps their cache misses.
  void prefetch_node(Item item, std::size_t level) const {
    if (level == 0) {
      prefetch_object(*static_cast<const leaf*>(find_node(item, 0)));
    } else if (level <= height_) {
      prefetch_object(*static_cast<const branch*>(find_node(item, level)));
    }
  }
  /// Returns the items of the leaf where `item` belongs.
  std::span<const Item> get_leaf_items(Item item) const {
    const auto* node = static_cast<const leaf*>(find_node(item, 0));
    return {node->items.data(), node->size};
  }

  /// The item must be in the tree.
  void erase(Item item) { erase_at(find_path_to_item(item), 1); }

  /// Removes the `count` items that start at rank `first`, and passes each to `release`.
  template <class Release>
  void erase_ranks(std::size_t first, std::size_t count, Release&& release) {
    while (count > 0) {
      const path item_path = find_path_to_rank(first);
      const std::size_t run_size = std::min(count, item_path.remaining_count());
      for (const Item removed : item_path.prefetch_items(item_path.slot, run_size))
        release(removed);
      erase_at(item_path, run_size);
      count -= run_size;
    }
  }

  /// Calls `change(Item&)`, which may modify the sort key, and repositions `item` if necessary. If
  /// this throws, the item has been removed.
  template <class Change>
  void update(Item item, Change&& change) {
    const path item_path = find_path_to_item(item);
    change(item_path.item());
    item = item_path.item();
    if (is_in_order(item_path)) {
      update_first_items(item_path);
    } else {
      erase_at(item_path, 1);
      insert(item);
    }
  }

  /// Replaces `item` with `copy`, which compares equal.
  void replace(Item item, Item copy) {
    const path item_path = find_path_to_item(item);
    item_path.item() = copy;
    update_first_items(item_path);
  }

  /// Relocates the nodes that hold the ranks from `first` up to `end`, and their ancestors.
  void relocate_nodes(std::size_t first, std::size_t end, relocator& mover) {
    for (std::size_t rank = first; rank < std::min(end, size_);) {
      const path item_path = find_path_to_rank(rank);
      rank += item_path.remaining_count();
      rank_node* node = mover.relocate(item_path.leaf_node, sizeof(leaf));
      for (std::size_t level = 0; level < height_; ++level) {
        const auto [parent, slot] = item_path.steps[level];
        parent->children[slot] = node;
        node = mover.relocate(parent, sizeof(branch));
      }
      root_ = node;
    }
  }

  /// Frees about `budget` nodes and decrements `budget`. Returns true if none remain. After the
  /// first call, only further calls and destruction are valid.
  bool free_incrementally(std::size_t& budget) noexcept {
    if (root_ != nullptr && free_subtree(root_, height_, budget))
      root_ = nullptr;
    return root_ == nullptr;
  }

private:
  /// Exceeding this takes 10^16 leaves at the minimum fan-out of ten.
  static constexpr std::size_t max_height = 16;

  /// The path from the root to a leaf slot. `steps[0]` is the leaf's parent.
  struct path {
    struct step {
      branch* node;
      std::size_t slot;
    };

    Item& item() const { return leaf_node->items[slot]; }
    std::size_t remaining_count() const { return leaf_node->size - slot; }
    std::span<const Item> prefetch_items(std::size_t from, std::size_t count) const {
      const std::span<const Item> run{leaf_node->items.data() + from, count};
      for (const Item prefetched : run)
        Order::prefetch(prefetched);
      return run;
    }

    leaf* leaf_node;
    std::size_t slot;
    std::array<step, max_height> steps;
  };

  /// Returns a predicate that is true for `last` and all smaller items.
  static auto make_at_most_predicate(Item last) {
    return [last, last_sort_key = Order::get_sort_key(last)](auto sort_key, const Item& item) {
      if (sort_key == last_sort_key) [[unlikely]]
        return item == last || Order::is_less_on_tie(item, last);
      return sort_key < last_sort_key;
    };
  }

  template <class ChooseChild, class ChooseItem>
  path descend(ChooseChild&& choose_child, ChooseItem&& choose_item) const {
    path item_path;
    rank_node* node = root_;
    for (std::size_t level = height_; level-- > 0;) {
      auto* parent = static_cast<branch*>(node);
      item_path.steps[level] = {parent, choose_child(*parent)};
      node = parent->children[item_path.steps[level].slot];
      if (level == 1)
        prefetch_object(*static_cast<branch*>(node));
    }
    item_path.leaf_node = static_cast<leaf*>(node);
    prefetch_object(*item_path.leaf_node);
    item_path.slot = choose_item(*item_path.leaf_node);
    return item_path;
  }

  template <class Find>
  void insert_at(Item item, const Find& find_path) {
    path item_path = find_path();
    while (item_path.leaf_node->size == leaf::capacity) [[unlikely]] {
      split_full_node(item_path);
      item_path = find_path();
    }
    insert_slots(*item_path.leaf_node, item_path.slot, 1);
    item_path.item() = item;
    for (std::size_t level = 0; level < height_; ++level)
      ++item_path.steps[level].node->counts[item_path.steps[level].slot];
    ++size_;
    update_first_items(item_path);
  }

  const rank_node* find_node(Item item, std::size_t level) const {
    const rank_node* node = root_;
    for (std::size_t height = height_; height > level; --height) {
      const auto* parent = static_cast<const branch*>(node);
      node = parent->children[parent->find_child(make_at_most_predicate(item))];
    }
    return node;
  }

  template <class Before>
  path find_path_to_partition(const Before& before) const {
    return descend([&](const branch& node) { return node.find_child(before); },
                   [&](const leaf& node) { return node.partition_point(before); });
  }

  path find_path_to_item(Item item) const {
    const path item_path =
        descend([before = make_at_most_predicate(item)](
                    const branch& node) { return node.find_child(before); },
                [&](const leaf& node) -> std::size_t {
                  return std::find(node.items.data(), node.items.data() + node.size, item) -
                         node.items.data();
                });
    expect(item_path.remaining_count() > 0, "the item is in the leaf that its sort key selects");
    return item_path;
  }

  path find_path_to_rank(std::size_t rank) const {
    expect(rank < size_, "rank < size()");
    return descend(
        [&](const branch& node) {
          std::size_t slot = 0;
          for (; rank >= node.counts[slot]; ++slot)
            rank -= node.counts[slot];
          return slot;
        },
        [&](const leaf& /*node*/) { return rank; });
  }

  std::size_t get_path_rank(const path& item_path) const {
    std::size_t rank = item_path.slot;
    for (std::size_t level = 0; level < height_; ++level)
      rank += item_path.steps[level].node->count_items_before(item_path.steps[level].slot);
    return rank;
  }

  bool is_in_order(const path& item_path) const {
    const auto precedes = [before = make_at_most_predicate(item_path.item())](Item other) {
      return before(Order::get_sort_key(other), other);
    };
    if (item_path.slot > 0 && item_path.remaining_count() > 1) [[likely]] {
      const std::span adjacent = item_path.prefetch_items(item_path.slot - 1, 3);
      return precedes(adjacent[0]) && !precedes(adjacent[2]);
    }
    const std::size_t rank = get_path_rank(item_path);
    return (rank == 0 || precedes(at(rank - 1))) && (rank + 1 == size_ || !precedes(at(rank + 1)));
  }

  /// Updates the ancestors that cache the item at `item_path` as a child's first item.
  void update_first_items(const path& item_path) {
    std::size_t slot_below = item_path.slot;
    for (std::size_t level = 0; level < height_ && slot_below == 0; ++level) {
      const auto [node, slot] = item_path.steps[level];
      node->items[slot] = item_path.item();
      node->sort_keys[slot] = Order::get_sort_key(item_path.item());
      slot_below = slot;
    }
  }

  /// Performs one split or rebalance towards a free slot in the full leaf of `item_path`.
  void split_full_node(const path& item_path) {
    for (std::size_t level = 0; level < height_; ++level) {
      const auto [node, slot] = item_path.steps[level];
      if (level == 0 ? node->template split_or_rebalance<leaf>(slot)
                     : node->template split_or_rebalance<branch>(slot))
        return;
    }
    auto* root_branch = new branch;
    root_branch->size = 1;
    root_branch->children[0] = root_;
    try {
      height_ == 0 ? root_branch->template split_or_rebalance<leaf>(0)
                   : root_branch->template split_or_rebalance<branch>(0);
    } catch (...) {
      delete root_branch;
      throw;
    }
    root_ = root_branch;
    ++height_;
  }

  void erase_at(const path& item_path, std::size_t count) {
    erase_slots(*item_path.leaf_node, item_path.slot, count);
    size_ -= count;
    bool first_changed = item_path.slot == 0;
    for (std::size_t level = 0; level < height_; ++level) {
      const auto [node, slot] = item_path.steps[level];
      node->counts[slot] -= count;
      if (level == 0)
        node->template merge_or_rebalance<leaf>(slot, first_changed);
      else
        node->template merge_or_rebalance<branch>(slot, first_changed);
      first_changed = first_changed && slot == 0;
    }
    if (height_ > 0 && root_->size == 1) {
      auto* root_branch = static_cast<branch*>(root_);
      root_ = root_branch->children[0];
      --height_;
      delete root_branch;
    }
  }

  static bool free_subtree(rank_node* node, std::size_t height, std::size_t& budget) noexcept {
    if (budget == 0)
      return false;
    if (height == 0) {
      --budget;
      delete static_cast<leaf*>(node);
      return true;
    }
    auto* parent = static_cast<branch*>(node);
    for (; parent->size > 0; --parent->size)
      if (!free_subtree(parent->children[parent->size - 1], height - 1, budget))
        return false;
    delete parent;
    return true;
  }

  rank_node* root_ = new leaf;
  std::size_t height_ = 0; // The levels of branches.
  std::size_t size_ = 0;
};

} // namespace troupe
