#pragma once

#include "broker/commands/keys/sort_pattern.hpp"

namespace troupe {

struct sort_order {
  /// The pattern that looks up each item's weight. If unset, the item is its own weight.
  std::optional<sort_pattern> by;
  bool as_text = false;
  bool descending = false;
};

/// Sorts `items` and keeps the range [`first`, `first + count`), which must be in bounds.
std::expected<void, error> sort_items(const command_context& context, sort_order& order,
                                      std::vector<std::string_view>& items, std::size_t first,
                                      std::size_t count);

} // namespace troupe
