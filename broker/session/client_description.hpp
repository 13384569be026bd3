#pragma once

#include "broker/session/client.hpp"

namespace troupe {

/// The client's line in CLIENT LIST.
std::string describe_client(const client& peer, instant now);

/// One of the addresses of `peer`, as that line shows it.
std::string format_client_address(const client& peer, const std::string& address);

std::int64_t get_elapsed_seconds(instant start, instant now);

} // namespace troupe
