#pragma once

#include "store/keys/key.hpp"
#include "store/types/large_zset.hpp"
#include "store/types/packed_zset.hpp"

namespace troupe {

/// A range of consecutive ranks in a sorted set.
struct rank_range {
  using stored_as = std::tuple<std::size_t, std::size_t>;

  std::size_t first = 0;
  std::size_t count = 0;
};

/// A key that holds a sorted set. An absent key reads as empty. Ranks count from 0, lowest first.
class zset_key : public key {
public:
  static constexpr value_type kind = value_type::zset;

  enum class change : std::uint8_t { none, added, rescored };

  explicit zset_key(const key& opened) : key(opened) {}

  std::size_t size() const { return on_heap() ? large().by_rank().size() : small().size(); }
  std::optional<double> get_score(std::string_view member) const;
  /// Calls `visit(query, get_score(query.name))` for each of `queries`.
  template <class Visit>
  void score_each(std::span<const scored_member> queries, Visit&& visit) const {
    if (on_heap())
      return large().by_name().find_each(queries, [&](scored_member query, const zset_node* found) {
        visit(query, found != nullptr ? std::optional{found->score} : std::nullopt);
      });
    for (const scored_member query : queries)
      visit(query, get_score(query.name));
  }
  std::optional<std::size_t> get_rank(std::string_view member) const;
  /// `rank` is less than `size()`.
  scored_member at(std::size_t rank) const;

  /// Counts the members whose score satisfies `before`, which must partition the set.
  template <class Before>
  std::size_t count_scores(const Before& before) const {
    if (on_heap())
      return large().by_rank().partition_point([&](double score, auto&) { return before(score); });
    return small().partition_point([&](scored_member member) { return before(member.score); });
  }

  /// Like `count_scores`, for names. The result is unspecified if `before` does not partition the
  /// set.
  template <class Before>
  std::size_t count_names(const Before& before) const {
    if (on_heap())
      return large().by_rank().partition_point(
          [&](double, const zset_node* node) { return before(node->name()); });
    return small().partition_point([&](scored_member member) { return before(member.name); });
  }

  /// Calls `visit(scored_member)` for ranks that exist, from the highest if `backwards`.
  template <class Visit>
  void walk(rank_range ranks, bool backwards, Visit&& visit) const {
    if (on_heap()) {
      large().by_rank().walk(ranks.first, ranks.count, backwards,
                             [&](const zset_node* node) { visit(node->member()); });
      return;
    }
    const packed_zset block = small();
    for (std::size_t step = 0; step < ranks.count; ++step)
      visit(block.at(ranks.first + (backwards ? ranks.count - 1 - step : step)));
  }

  /// As `hash_table::scan`. A packed set is visited whole.
  template <class Visit>
  std::uint64_t scan(std::uint64_t cursor, std::size_t count, Visit&& visit) const {
    if (on_heap())
      return large().by_name().scan(cursor, count,
                                    [&](const zset_node* node) { visit(node->member()); });
    walk({0, size()}, false, visit);
    return 0;
  }

  /// Adds the member or gives it a new score.
  change set_score(scored_member member);
  /// Returns true if `member` existed.
  bool remove(std::string_view member);
  /// The ranks must exist.
  void remove_ranks(rank_range ranks);
  /// Replaces a value of any type, and its expiry time, with distinct members. Their names may be
  /// views into the old value.
  void assign(std::span<const scored_member> sorted_members);

  static void save_packed(std::string_view payload, const key_writer& write);

private:
  large_zset& large() const { return heap<large_zset>(); }
  packed_zset small() const { return packed_zset{packed()}; }
  char* small_block() { return const_cast<char*>(packed().data()); }

  bool can_pack(std::size_t members, std::size_t max_name_bytes, std::size_t bytes) const;
  change set_large_score(scored_member member);
  void add_to_packed(scored_member member);
  void insert_packed(scored_member member);
  void erase_packed(rank_range ranks);
};

} // namespace troupe
