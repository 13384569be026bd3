#include "broker/commands/zsets/zset_intervals.hpp"

#include "store/base/numbers.hpp"

#include <cmath>
#include <cstdlib>
#include <limits>

namespace troupe {

namespace {

/// More permissive than parsing a score: an endpoint may be empty or overflow.
std::optional<double> parse_score_endpoint(std::string_view text) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (text == "-inf" || text == "+inf")
    return text[0] == '-' ? -infinity : infinity;
  if (const auto value = to_double(text))
    return value;
  const std::string terminated{text};
  char* stop = nullptr;
  const double value = std::strtod(terminated.c_str(), &stop);
  return *stop != '\0' || std::isnan(value) ? std::nullopt : std::optional{value};
}

} // namespace

std::expected<score_bound, error> score_bound::parse(std::string_view text, bool is_upper) {
  const bool is_open = text.starts_with('(');
  if (const auto value = parse_score_endpoint(text.substr(is_open ? 1 : 0)))
    return score_bound{*value, is_upper != is_open};
  return error{"min or max is not a float"};
}

std::size_t score_bound::find_rank(const zset_key& set) const {
  return set.count_scores([*this](double other) { return is_after(other); });
}

std::expected<lex_bound, error> lex_bound::parse(std::string_view text, bool is_upper) {
  if (text == "-" || text == "+")
    return lex_bound{.after_all = text == "+"};
  const bool is_open = text.starts_with('(');
  if (!is_open && !text.starts_with('['))
    return error{"min or max not valid string range item"};
  return lex_bound{text.substr(1), is_upper != is_open};
}

std::size_t lex_bound::find_rank(const zset_key& set) const {
  return set.count_names([this](std::string_view other) { return is_after(other); });
}

} // namespace troupe
