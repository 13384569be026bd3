#include "store/types/zset_key.hpp"

#include "store/keys/value_saver.hpp"

#include <string>
#include <utility>

namespace troupe {

void zset_key::save_packed(std::string_view payload, const key_writer& write) {
  const packed_zset block{payload};
  for (std::size_t rank = 0; rank < block.size(); ++rank)
    write(effect::zset_set, block.at(rank));
}

std::optional<double> zset_key::get_score(std::string_view member) const {
  if (on_heap()) {
    const auto found = large().by_name().find(member);
    return found ? std::optional{found->score} : std::nullopt;
  }
  const auto rank = small().get_rank(member);
  return rank ? std::optional{small().at(*rank).score} : std::nullopt;
}

std::optional<std::size_t> zset_key::get_rank(std::string_view member) const {
  if (!on_heap())
    return small().get_rank(member);
  const auto found = large().by_name().find(member);
  return found ? std::optional{large().by_rank().get_rank(found.get())} : std::nullopt;
}

scored_member zset_key::at(std::size_t rank) const {
  return on_heap() ? large().by_rank().at(rank)->member() : small().at(rank);
}

zset_key::change zset_key::set_score(scored_member member) {
  if (on_heap())
    return set_large_score(member);
  const packed_zset block = small();
  const auto rank = block.get_rank(member.name);
  if (!rank) {
    add_to_packed(member);
    return change::added;
  }
  if (block.at(*rank).score == member.score)
    return change::none;
  begin_change(effect::zset_set, member);
  if ((*rank == 0 || block.at(*rank - 1) < member) &&
      (*rank + 1 == block.size() || member < block.at(*rank + 1))) {
    packed_zset::write_score(small_block(), *rank, member.score);
  } else {
    erase_packed({*rank, 1});
    insert_packed(member);
  }
  return change::rescored;
}

zset_key::change zset_key::set_large_score(scored_member member) {
  large_zset& members = large();
  const auto lookup = members.find(member.name);
  if (lookup.found && lookup.found->score == member.score)
    return change::none;
  begin_change(effect::zset_set, member);
  if (lookup.found) {
    members.rescore(lookup, member.score);
    return change::rescored;
  }
  members.insert(lookup.hash, member);
  return change::added;
}

bool zset_key::can_pack(std::size_t members, std::size_t max_name_bytes, std::size_t bytes) const {
  const packing_limits& limits = context().packing;
  return std::cmp_less_equal(members, limits.zset_entries) &&
         std::cmp_less_equal(max_name_bytes, limits.zset_value_bytes) &&
         bytes <= entry::max_payload_bytes;
}

void zset_key::add_to_packed(scored_member member) {
  const std::size_t count = size();
  const std::size_t bytes =
      small().get_name_offset(count) + packed_zset::slot_bytes + member.name.size();
  if (can_pack(count + 1, member.name.size(), bytes)) {
    begin_change(effect::zset_set, member);
    if (count == 0)
      packed_zset::write(store_packed(kind, bytes, std::nullopt), {&member, 1});
    else
      insert_packed(member);
    return;
  }
  auto members = std::make_unique<large_zset>();
  walk({0, count}, false, [&](scored_member old) { members->insert(old); });
  members->insert(member);
  begin_change(effect::zset_set, member);
  store_heap(kind, std::move(members), expiry());
}

void zset_key::insert_packed(scored_member member) {
  const packed_zset block = small();
  const std::size_t rank = block.partition_point([&](scored_member old) { return old < member; });
  splice_packed(kind, block.get_name_offset(rank), 0, packed_zset::slot_bytes + member.name.size());
  packed_zset::fill_gap(small_block(), rank, member);
}

void zset_key::erase_packed(rank_range ranks) {
  const packed_zset block = small();
  const std::size_t end = block.get_name_offset(ranks.first + ranks.count);
  const std::size_t gap =
      end - block.get_name_offset(ranks.first) + ranks.count * packed_zset::slot_bytes;
  packed_zset::leave_gap(small_block(), ranks.first, ranks.count);
  splice_packed(kind, end - gap, gap, 0);
}

bool zset_key::remove(std::string_view member) {
  if (!on_heap()) {
    const auto rank = small().get_rank(member);
    if (rank)
      remove_ranks({*rank, 1});
    return rank.has_value();
  }
  const auto lookup = large().find(member);
  if (!lookup.found)
    return false;
  begin_change(effect::zset_remove, member);
  if (size() == 1)
    drop();
  else
    large().erase(lookup);
  return true;
}

void zset_key::remove_ranks(rank_range ranks) {
  if (ranks.count == 0)
    return;
  begin_change(effect::zset_remove_ranks, ranks.first, ranks.count);
  if (ranks.count == size())
    drop();
  else if (on_heap())
    large().erase_ranks(ranks.first, ranks.count);
  else
    erase_packed(ranks);
}

void zset_key::assign(std::span<const scored_member> sorted_members) {
  if (sorted_members.empty()) {
    erase();
    return;
  }
  std::size_t max_name_bytes = 0;
  std::size_t bytes = packed_zset::header_bytes;
  for (const scored_member& member : sorted_members) {
    max_name_bytes = std::max(max_name_bytes, member.name.size());
    bytes += packed_zset::slot_bytes + member.name.size();
  }
  if (can_pack(sorted_members.size(), max_name_bytes, bytes)) {
    std::string block(bytes, '\0');
    packed_zset::write(block.data(), sorted_members);
    begin_change(effect::zset_assign, sorted_members);
    put(store_packed(kind, bytes, std::nullopt), block);
    return;
  }
  auto members = large_zset::from_sorted(sorted_members);
  begin_change(effect::zset_assign, sorted_members);
  store_heap(kind, std::move(members), std::nullopt);
}

} // namespace troupe
