#pragma once

#include <span>
#include <string_view>

namespace troupe::fuzz {

using value_list = std::span<const std::string_view>;

/// Values that suit an argument of this name in a command's syntax, or else small numbers.
value_list get_values_for(std::string_view argument);
value_list get_all_values();

/// Boundary values of numeric types, and malformed numbers.
value_list get_edge_case_numbers();

} // namespace troupe::fuzz
