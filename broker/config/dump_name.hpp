#pragma once

#include "broker/config/options.hpp"

namespace troupe {

/// The setter of `dbfilename`.
std::expected<void, error> set_dump_name(options& settings, std::string_view name);

} // namespace troupe
