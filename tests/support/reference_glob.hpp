#pragma once

#include <algorithm>
#include <string_view>

namespace troupe {

/// Tests `byte` against the class that starts at `offset`, after its `[`, and moves past the class.
inline bool match_glob_class(std::string_view pattern, std::size_t& offset, signed char byte) {
  const auto peek = [&](std::size_t distance) {
    return static_cast<signed char>(pattern[offset + distance]);
  };
  const bool negated = pattern.substr(offset).starts_with('^');
  bool found = false;
  for (offset += negated; offset < pattern.size() && pattern[offset] != ']'; ++offset) {
    if (pattern[offset] == '\\' && offset + 1 < pattern.size()) {
      found |= peek(1) == byte;
      offset += 1;
    } else if (offset + 2 < pattern.size() && pattern[offset + 1] == '-') {
      found |= std::min(peek(0), peek(2)) <= byte && byte <= std::max(peek(0), peek(2));
      offset += 2;
    } else {
      found |= peek(0) == byte;
    }
  }
  offset = std::min(offset + 1, pattern.size());
  return found != negated;
}

/// The reference glob matcher. It takes exponential time.
inline bool match_glob_by_backtracking(std::string_view pattern, std::string_view text) {
  if (pattern.starts_with('*'))
    return match_glob_by_backtracking(pattern.substr(1), text) ||
           (!text.empty() && match_glob_by_backtracking(pattern, text.substr(1)));
  if (pattern.empty() || text.empty())
    return pattern.empty() && text.empty();
  std::size_t offset = pattern[0] == '\\' && pattern.size() > 1 ? 2 : 1;
  const bool accepted = pattern[0] == '[' ? match_glob_class(pattern, offset, text[0])
                                          : pattern[0] == '?' || pattern[offset - 1] == text[0];
  return accepted && match_glob_by_backtracking(pattern.substr(offset), text.substr(1));
}

} // namespace troupe
