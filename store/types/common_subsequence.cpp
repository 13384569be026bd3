#include "store/types/common_subsequence.hpp"

#include <array>
#include <cstdint>

namespace troupe {

namespace {

constexpr std::size_t strip_width = 64;

/// The bit-vector algorithm of Crochemore et al. Returns 64 bits for each strip of `second` and
/// byte of `first`, with a zero where one more byte of `second` extends the subsequence.
std::vector<std::uint64_t> compare_prefixes(std::string_view first, std::string_view second) {
  std::vector<std::uint64_t> table((second.size() + strip_width - 1) / strip_width * first.size());
  std::vector<std::uint8_t> carries(first.size());
  std::array<std::uint64_t, 256> match_masks{};
  auto cell = table.begin();
  for (std::size_t start = 0; start < second.size(); start += strip_width) {
    const std::string_view strip = second.substr(start, strip_width);
    for (std::size_t index = 0; index < strip.size(); ++index)
      match_masks[static_cast<std::uint8_t>(strip[index])] |= std::uint64_t{1} << index;
    std::uint64_t row_bits = UINT64_MAX;
    for (std::size_t row = 0; row < first.size(); ++row) {
      const std::uint64_t equal = match_masks[static_cast<std::uint8_t>(first[row])];
      const __uint128_t sum = __uint128_t{row_bits} + (row_bits & equal) + carries[row];
      carries[row] = static_cast<std::uint8_t>(sum >> strip_width);
      *cell++ = row_bits = static_cast<std::uint64_t>(sum) | (row_bits & ~equal);
    }
    for (const char byte : strip)
      match_masks[static_cast<std::uint8_t>(byte)] = 0;
  }
  return table;
}

} // namespace

std::vector<common_run> find_longest_common_subsequence(std::string_view first,
                                                        std::string_view second) {
  std::vector<common_run> runs;
  if (first.empty() || second.empty())
    return runs;
  const std::vector<std::uint64_t> table = compare_prefixes(first, second);
  for (std::size_t rows = first.size(), columns = second.size(); rows > 0 && columns > 0;) {
    const std::size_t row = rows - 1;
    const std::size_t column = columns - 1;
    if (first[row] == second[column]) {
      if (runs.empty() || runs.back().first_offset != rows || runs.back().second_offset != columns)
        runs.emplace_back();
      runs.back() = {--rows, --columns, runs.back().length + 1};
    } else if ((table[column / strip_width * first.size() + row] >> column % strip_width & 1) ==
               0) {
      --rows;
    } else {
      --columns;
    }
  }
  return runs;
}

} // namespace troupe
