#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace troupe {

/// A part of a command's `syntax`.
struct syntax_node {
  enum class kind : std::uint8_t { value, keyword, sequence, choice };

  kind form = kind::sequence;
  /// The name of a value, or the keyword.
  std::string_view text;
  bool optional = false;
  bool repeats = false;
  std::vector<syntax_node> parts;
};

/// Returns a sequence. `key [key ...]` becomes one part that repeats.
syntax_node parse_syntax(std::string_view syntax);

struct arity_bounds {
  int min_count;
  bool is_exact;
};

arity_bounds get_arity_bounds(const syntax_node& node);

/// An option's keyword and the number of values that follow it.
struct option_arity {
  std::string_view keyword;
  std::size_t value_count = 0;
};

void collect_options(const syntax_node& node, std::vector<option_arity>& options);

} // namespace troupe
