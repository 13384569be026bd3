#pragma once

#include "store/rdb/value.hpp"

// The payload of DUMP and RESTORE: an encoding, a value, a version and a checksum.

namespace troupe::rdb {

/// `source` must exist and must not be a job queue. Uses the oldest version that can encode it.
std::string write_payload(const key& source);

/// Reads all of `in`.
std::expected<value, error> read_payload(input& in);

/// The same for FUNCTION DUMP and FUNCTION RESTORE, whose payload has the sources of libraries.
std::string write_libraries(std::span<const std::string_view> sources);
std::expected<std::vector<std::string_view>, error> read_libraries(input& in);

} // namespace troupe::rdb
