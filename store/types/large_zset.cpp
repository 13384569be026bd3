#include "store/types/large_zset.hpp"

#include "store/types/member_saver.hpp"

namespace troupe {

namespace {

std::size_t get_node_bytes(std::string_view name) {
  return sizeof(zset_node) + packed_size(name);
}

struct node_deleter {
  void operator()(zset_node* removed) const noexcept {
    deallocate(removed, get_node_bytes(removed->name()));
  }
};

struct saved_node {
  using item = zset_node;

  static std::size_t bytes(const zset_node& node) { return get_node_bytes(node.name()); }
  static void save(const zset_node& node, const key_writer& write) {
    write(effect::zset_set, node.member());
  }
};

using node_saver = member_saver<saved_node>;

} // namespace

std::unique_ptr<value_saver> large_zset::start_saving(const key_writer& key) {
  return std::make_unique<node_saver>(key, by_name_);
}

large_zset::~large_zset() {
  std::size_t budget = SIZE_MAX;
  by_name_.free_incrementally(budget, node_deleter{});
}

bool large_zset::free_incrementally(std::size_t& budget) noexcept {
  return by_rank_.free_incrementally(budget) && by_name_.free_incrementally(budget, node_deleter{});
}

std::unique_ptr<large_zset> large_zset::from_sorted(std::span<const scored_member> sorted_members) {
  constexpr std::size_t batch_size = 16;
  auto result = std::make_unique<large_zset>();
  result->by_name_.reserve_items(sorted_members.size());
  while (!sorted_members.empty()) {
    const std::span batch = sorted_members.first(std::min(batch_size, sorted_members.size()));
    sorted_members = sorted_members.subspan(batch.size());
    for (const scored_member& next :
         sorted_members.first(std::min(batch_size, sorted_members.size())))
      prefetch_address(next.name.data());
    std::array<std::uint64_t, batch_size> hashes;
    for (std::size_t index = 0; index < batch.size(); ++index)
      result->by_name_.prefetch(hashes[index] = hash_name(batch[index].name));
    for (std::size_t index = 0; index < batch.size(); ++index)
      result->add(hashes[index], batch[index], &tree::append);
  }
  return result;
}

std::unique_ptr<heap_value> large_zset::clone() const {
  std::vector<scored_member> members;
  members.reserve(by_rank_.size());
  by_rank_.walk(0, by_rank_.size(), false,
                [&](const zset_node* node) { members.push_back(node->member()); });
  return from_sorted(members);
}

std::uint64_t large_zset::relocate_parts(std::uint64_t cursor, relocator& mover) {
  const std::uint64_t next_hash = by_name_.relocate_segment(cursor, mover, [&](zset_node* node) {
    return mover.relocate(node, get_node_bytes(node->name()),
                          [&](zset_node* copy) { by_rank_.replace(node, copy); });
  });
  // The same fraction of the tree as of the table.
  const auto to_rank = [this](std::uint64_t hash) {
    return static_cast<std::size_t>(__uint128_t{hash} * by_rank_.size() >> 64);
  };
  by_rank_.relocate_nodes(to_rank(cursor), to_rank(next_hash - 1) + 1, mover);
  return next_hash;
}

void large_zset::prefetch(std::string_view name, int step) const {
  const std::uint64_t hash = hash_name(name);
  if (step == 0)
    by_name_.prefetch(hash);
  else
    prefetch_address(by_name_.find_candidate(hash));
}

void large_zset::insert(std::uint64_t hash, scored_member added) {
  node_saver::before_change(*this, added.name, hash, nullptr);
  add(hash, added, &tree::insert);
}

void large_zset::add(std::uint64_t hash, scored_member added, void (tree::*link)(zset_node*)) {
  by_name_.reserve(hash);
  std::unique_ptr<zset_node, node_deleter> node{new (allocate(get_node_bytes(added.name)))
                                                    zset_node{added.score}};
  put_packed(reinterpret_cast<char*>(node.get() + 1), added.name);
  (by_rank_.*link)(node.get());
  by_name_.insert(hash, node.release());
}

void large_zset::rescore(lookup_result member, double score) {
  node_saver::before_change(*this, member.found->name(), member.hash, member.found.get());
  by_rank_.update(member.found.get(), [score](zset_node* node) { node->score = score; });
}

void large_zset::erase(lookup_result member) {
  by_rank_.erase(member.found.get());
  free_member(member);
}

void large_zset::erase_ranks(std::size_t first, std::size_t count) {
  by_rank_.erase_ranks(first, count,
                       [this](zset_node* removed) { free_member(find(removed->name())); });
  // One pop is usually followed by another from the same end.
  if (constexpr std::size_t prefetch_distance = 4;
      count == 1 && by_rank_.size() > prefetch_distance) {
    const bool at_back = first == by_rank_.size();
    if (first == 0 || at_back) {
      order::prefetch(by_rank_.at(at_back ? first - 1 - prefetch_distance : prefetch_distance));
      prefetch(by_rank_.at(at_back ? first - 2 : 1)->name(), 0);
    }
  }
}

void large_zset::free_member(lookup_result member) {
  zset_node* removed = member.found.get();
  node_saver::before_change(*this, removed->name(), member.hash, removed);
  by_name_.erase(member.hash, member.found);
  node_deleter{}(removed);
}

} // namespace troupe
