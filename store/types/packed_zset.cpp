#include "store/types/packed_zset.hpp"

namespace troupe {

std::optional<std::size_t> packed_zset::get_rank(std::string_view name) const {
  std::size_t start = 0;
  for (std::size_t rank = 0; rank < size_; ++rank) {
    const std::size_t end = get_name_start(rank + 1);
    const std::string_view candidate{block_ + get_slot_offset(size_) + start, end - start};
    // Names often share a prefix, so comparing the last byte avoids most `memcmp` calls.
    if (candidate.size() == name.size() && (name.empty() || candidate.back() == name.back()) &&
        candidate == name)
      return rank;
    start = end;
  }
  return std::nullopt;
}

void packed_zset::write(char* block, std::span<const scored_member> sorted_members) {
  store(block, static_cast<offset>(sorted_members.size()));
  char* const names = block + get_slot_offset(sorted_members.size());
  char* end = names;
  for (std::size_t rank = 0; rank < sorted_members.size(); ++rank) {
    end = put(end, sorted_members[rank].name);
    write_score(block, rank, sorted_members[rank].score);
    store(block + get_boundary_offset(rank + 1), static_cast<offset>(end - names));
  }
}

void packed_zset::write_score(char* block, std::size_t rank, double score) {
  store(block + get_slot_offset(rank), score == 0 ? 0.0 : score);
}

void packed_zset::shift_names(char* block, std::size_t first, std::size_t end,
                              std::ptrdiff_t bytes) {
  for (std::size_t rank = first; rank < end; ++rank) {
    char* boundary = block + get_boundary_offset(rank + 1);
    store(boundary, static_cast<offset>(load<offset>(boundary) + bytes));
  }
}

void packed_zset::fill_gap(char* block, std::size_t rank, scored_member added) {
  const packed_zset old{{block, header_bytes}};
  const std::size_t gap = old.get_name_offset(rank);
  const auto start = static_cast<offset>(old.get_name_start(rank));
  std::memmove(block + get_slot_offset(rank + 1), block + get_slot_offset(rank),
               gap - get_slot_offset(rank));
  put(block + gap + slot_bytes, added.name);
  write_score(block, rank, added.score);
  store(block + get_boundary_offset(rank + 1), start);
  shift_names(block, rank, old.size() + 1, std::ssize(added.name));
  store(block, static_cast<offset>(old.size() + 1));
}

void packed_zset::leave_gap(char* block, std::size_t first, std::size_t count) {
  const packed_zset old{{block, header_bytes}};
  const std::size_t kept_end = old.get_name_offset(first);
  const auto name_bytes =
      static_cast<std::ptrdiff_t>(old.get_name_offset(first + count) - kept_end);
  const std::size_t next_slot = get_slot_offset(first + count);
  std::memmove(block + get_slot_offset(first), block + next_slot, kept_end - next_slot);
  shift_names(block, first, old.size() - count, -name_bytes);
  store(block, static_cast<offset>(old.size() - count));
}

} // namespace troupe
