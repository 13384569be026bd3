#pragma once

#include "store/base/error.hpp"
#include "store/types/zset_key.hpp"

#include <cstdint>

// Converts the `min` and `max` arguments of sorted-set commands to rank ranges.

namespace troupe {

/// A boundary between scores: immediately below or above `score`.
struct score_bound {
  /// Parses `1.5` or `(1.5` as the lower or upper bound of an interval.
  static std::expected<score_bound, error> parse(std::string_view text, bool is_upper);

  bool is_after(double other) const { return above ? other <= score : other < score; }
  bool is_after(scored_member member) const { return is_after(member.score); }
  std::size_t find_rank(const zset_key& set) const;

  double score;
  bool above;
};

/// A boundary between member names: immediately below or above `name`, or after all names.
struct lex_bound {
  /// Parses `[a`, `(a`, `-` or `+` as the lower or upper bound of an interval.
  static std::expected<lex_bound, error> parse(std::string_view text, bool is_upper);

  bool is_after(std::string_view other) const {
    return after_all || (above ? other <= name : other < name);
  }
  bool is_after(scored_member member) const { return is_after(member.name); }
  std::size_t find_rank(const zset_key& set) const;

  std::string_view name;
  bool above = false;
  bool after_all = false;
};

/// The part of an interval that LIMIT and REV select.
struct interval_window {
  /// A negative offset selects nothing.
  std::int64_t offset = 0;
  /// A negative count means no limit.
  std::int64_t count = -1;
  bool reverse = false;
};

/// Returns the ranks from `min` to `max`. `Bound` is `score_bound` or `lex_bound`.
template <class Bound>
std::expected<rank_range, error> find_rank_range(const zset_key& set, std::string_view min,
                                                 std::string_view max,
                                                 interval_window window = {}) {
  const Bound lower = TRY(Bound::parse(min, false));
  const Bound upper = TRY(Bound::parse(max, true));
  const std::size_t start = (window.reverse ? upper : lower).find_rank(set);
  const std::size_t available = window.reverse ? start : set.size() - start;
  const auto offset = static_cast<std::size_t>(window.offset);
  if (offset >= available || window.count == 0)
    return rank_range{};

  // The second bound is searched only if the window extends past it.
  const std::size_t count = std::min(available - offset, static_cast<std::size_t>(window.count));
  std::size_t first = window.reverse ? start - offset - count : start + offset;
  std::size_t end = first + count;
  if (window.reverse && lower.is_after(set.at(first)))
    first = std::clamp(lower.find_rank(set), first, end);
  if (!window.reverse && !upper.is_after(set.at(end - 1)))
    end = std::clamp(upper.find_rank(set), first, end);
  return rank_range{first, end - first};
}

} // namespace troupe
