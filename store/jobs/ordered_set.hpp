#pragma once

#include "store/base/bytes.hpp"
#include "store/containers/rank_tree.hpp"

#include <optional>

namespace troupe {

/// A pair of 64-bit numbers in lexicographic order.
using sort_key = __uint128_t;

constexpr sort_key make_sort_key(std::uint64_t first, std::uint64_t second) {
  return sort_key{first} << 64 | second;
}

/// A non-owning set of records ordered by `KeyOf(record)`, which is unique and must not change
/// while the record is in the set. The first record is stored inline, so `front` is O(1) and a set
/// of one allocates nothing.
template <class Record, auto KeyOf>
class ordered_set {
public:
  bool empty() const { return first_ == nullptr; }
  std::size_t size() const { return empty() ? 0 : 1 + (rest_ ? rest_->size() : 0); }
  /// Null if the set is empty.
  Record* front() const { return first_; }
  sort_key front_key() const { return first_key_; }

  /// Visits up to `count` records from the front.
  void visit_first(std::size_t count, const auto& visit) const {
    if (empty() || count == 0)
      return;
    visit(first_);
    if (rest_)
      rest_->walk(0, std::min(count - 1, rest_->size()), false, visit);
  }

  /// Prefetches for an insertion or removal; see `rank_tree::prefetch_node`.
  void prefetch_node(Record& record, std::size_t level) const {
    if (rest_)
      rest_->prefetch_node(&record, level);
  }
  std::span<Record* const> neighbours(Record& record) const {
    return rest_ ? rest_->get_leaf_items(&record) : std::span<Record* const>{};
  }

  /// The first record whose key is greater, or null.
  Record* after(sort_key key) const {
    if (empty() || first_key_ > key)
      return first_;
    if (!rest_)
      return nullptr;
    const std::size_t rank =
        rest_->partition_point([key](sort_key lead, const Record*) { return lead <= key; });
    return rank < rest_->size() ? rest_->at(rank) : nullptr;
  }

  /// The last record whose key is less, or null.
  Record* before(sort_key key) const {
    if (empty() || first_key_ >= key)
      return nullptr;
    const std::size_t rank =
        rest_ ? rest_->partition_point([key](sort_key lead, const Record*) { return lead < key; })
              : 0;
    return rank > 0 ? rest_->at(rank - 1) : first_;
  }

  void insert(Record& record) {
    const sort_key key = KeyOf(record);
    Record* later = &record;
    const bool is_last = empty() || key > highest_key_;
    if (is_last)
      highest_key_ = key;
    if (empty() || key < first_key_) {
      std::swap(first_, later);
      first_key_ = key;
    }
    if (later == nullptr)
      return;
    if (!rest_)
      rest_.emplace();
    if (is_last)
      rest_->append(later);
    else
      rest_->insert(later);
  }

  void erase(Record& record) {
    if (&record != first_)
      return rest_->erase(&record);
    first_ = nullptr;
    if (rest_ && rest_->size() > 0)
      rest_->erase_ranks(0, 1, [this](Record* next) {
        first_ = next;
        first_key_ = KeyOf(*next);
      });
  }

  /// See `rank_tree::free_incrementally`. From the first call on, the set reads as empty.
  bool free_incrementally(std::size_t& budget) noexcept {
    first_ = nullptr;
    return !rest_ || rest_->free_incrementally(budget);
  }

private:
  struct order {
    static auto get_sort_key(const Record* record) { return KeyOf(*record); }
    static bool is_less_on_tie(const Record* /*a*/, const Record* /*b*/) { return false; }
    static void prefetch(const Record* record) { prefetch_address(record); }
  };

  Record* first_ = nullptr;
  std::optional<rank_tree<Record*, order>> rest_;
  sort_key first_key_ = 0;
  sort_key highest_key_ = 0; // An upper bound on all keys.
};

} // namespace troupe
