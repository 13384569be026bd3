#pragma once

// These throw `std::invalid_argument`.

#include "clients/cli/invocation.hpp"

namespace troupe::cli {

/// Reads a whole file. The path "-" is standard input.
std::string read_file(const std::string& path, std::size_t max_bytes);

/// Returns the second operand if there is one, and otherwise all of standard input. Only then does
/// it call `fetch_limits`.
std::string read_payload(const invocation& args,
                         const std::function<sdk::server_limits()>& fetch_limits);

} // namespace troupe::cli
