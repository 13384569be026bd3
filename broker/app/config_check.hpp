#pragma once

#include "broker/config/configuration.hpp"

namespace troupe {

/// Validates all that start-up would, except sockets and data. Returns the options that differ from
/// their defaults, without passwords, and then the user names and the warnings as comments.
std::expected<std::vector<std::string>, error> check_configuration(const configuration& config);

} // namespace troupe
