#pragma once

#include "fuzz/harness/input_reader.hpp"
#include "store/command/command_table.hpp"

namespace troupe::fuzz {

/// Generates a request from a command's declared syntax. All-zero input gives the simplest form: no
/// options, a key of the command's own type, and typical values.
std::vector<std::string> generate_request(const command_entry& spec, input_reader& input);

} // namespace troupe::fuzz
