#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

namespace troupe {

/// A substring that is contiguous in both strings.
struct common_run {
  std::size_t first_offset;
  std::size_t second_offset;
  std::size_t length;
};

/// Returns the same longest common subsequence as Redis, last run first. For lengths m and n, it
/// takes m * n bits of memory and m * n / 64 steps.
std::vector<common_run> find_longest_common_subsequence(std::string_view first,
                                                        std::string_view second);

} // namespace troupe
