#pragma once

#include "store/base/stream_id.hpp"
#include "store/containers/rank_tree.hpp"

#include <memory>

namespace troupe {

template <class Item>
struct id_order {
  static __uint128_t get_sort_key(const Item* item) { return item->id.as_number(); }
  static bool is_less_on_tie(const Item* /*first*/, const Item* /*second*/) { return false; }
  static void prefetch(const Item* item) { prefetch_address(item); }
};

/// Pointers to items, in the order of their distinct member `id`.
template <class Item>
class id_tree : public rank_tree<Item*, id_order<Item>> {
public:
  bool empty() const { return this->size() == 0; }

  std::size_t count_below(stream_id id) const {
    return this->partition_point(
        [limit = id.as_number()](auto sort_key, auto) { return sort_key < limit; });
  }
  std::size_t count_through(stream_id id) const {
    return this->partition_point(
        [limit = id.as_number()](auto sort_key, auto) { return sort_key <= limit; });
  }

  Item* find(stream_id id) const {
    const std::size_t rank = count_below(id);
    Item* found = rank < this->size() ? this->at(rank) : nullptr;
    return found != nullptr && found->id == id ? found : nullptr;
  }

  template <class Visit>
  void for_each(Visit&& visit) const {
    this->walk(0, this->size(), false, visit);
  }

  /// For a tree that owns its items: inserts `item` and takes ownership of it.
  Item& adopt(std::unique_ptr<Item> item) {
    this->insert(item.get());
    return *item.release();
  }

  /// For a tree that owns its items: deletes up to `budget` of them. Returns true if none remain.
  bool delete_items(std::size_t& budget) noexcept {
    const std::size_t count = std::min(budget, this->size());
    this->erase_ranks(this->size() - count, count, std::default_delete<Item>{});
    budget -= count;
    return empty();
  }
};

} // namespace troupe
