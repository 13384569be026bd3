#pragma once

#include "store/base/packed.hpp"
#include "store/base/scored_member.hpp"
#include "store/containers/hash_table.hpp"
#include "store/containers/rank_tree.hpp"
#include "store/keys/heap_value.hpp"

namespace troupe {

/// A member in one allocation: its score, then its packed name.
struct zset_node {
  std::string_view name() const {
    const char* text = reinterpret_cast<const char*>(this + 1);
    return take_packed(text);
  }
  scored_member member() const { return {name(), score}; }

  double score;
};

/// A sorted set that exceeds the packing limits. Members are modified only in `insert`, `rescore`
/// and `free_member`, which pass the member's hash to an active snapshot.
///
/// Invariant: the table and the tree contain the same nodes, and the table owns them.
class large_zset final : public heap_value {
public:
  struct order {
    static double get_sort_key(const zset_node* node) { return node->score; }
    static bool is_less_on_tie(const zset_node* a, const zset_node* b) {
      return a->name() < b->name();
    }
    static void prefetch(const zset_node* node) { prefetch_address(node); }
  };
  using table = hash_table<zset_node>;
  using tree = rank_tree<zset_node*, order>;

  /// The result of a search. Valid until the set next changes.
  struct lookup_result {
    std::uint64_t hash;
    table::cursor found;
  };

  ~large_zset() override;
  static std::unique_ptr<large_zset> from_sorted(std::span<const scored_member> sorted_members);

  bool free_incrementally(std::size_t& budget) noexcept override;
  std::unique_ptr<heap_value> clone() const override;
  std::unique_ptr<value_saver> start_saving(const key_writer& key) override;
  std::uint64_t relocate_parts(std::uint64_t cursor, relocator& mover) override;
  void prefetch(std::string_view name, int step) const override;

  const table& by_name() const { return by_name_; }
  const tree& by_rank() const { return by_rank_; }

  lookup_result find(std::string_view name) const {
    const std::uint64_t hash = hash_name(name);
    return {hash, by_name_.find(name, hash)};
  }

  /// The set must not contain `added.name`.
  void insert(std::uint64_t hash, scored_member added);
  void insert(scored_member added) { insert(hash_name(added.name), added); }
  void rescore(lookup_result member, double score);
  void erase(lookup_result member);
  void erase_ranks(std::size_t first, std::size_t count);

private:
  void add(std::uint64_t hash, scored_member added, void (tree::*link)(zset_node*));
  void free_member(lookup_result member);

  table by_name_;
  tree by_rank_;
};

} // namespace troupe
