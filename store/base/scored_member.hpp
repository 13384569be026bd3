#pragma once

#include <string_view>
#include <tuple>

namespace troupe {

/// A member of a sorted set. The score is never NaN.
struct scored_member {
  using stored_as = std::tuple<std::string_view, double>;

  std::string_view name;
  double score;

  /// The order of a sorted set: by score, then by the bytes of the name.
  bool operator<(const scored_member& other) const {
    return score != other.score ? score < other.score : name < other.name;
  }
};

} // namespace troupe
