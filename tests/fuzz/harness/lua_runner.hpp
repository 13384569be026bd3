#pragma once

#include "store/command/reply_value.hpp"

#include <span>

namespace troupe::fuzz {

/// Runs `source` in the real sandbox, with low memory and step limits, and verifies that the result
/// is one well-formed reply. Returns true if the script completed.
bool run_lua(std::string_view source, std::span<const std::string_view> values);

/// Returns the sorted names of all functions that a script can call, such as `string.find`.
const std::vector<std::string>& get_lua_functions();

} // namespace troupe::fuzz
