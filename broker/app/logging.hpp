#pragma once

#include "broker/config/process_options.hpp"
#include "store/base/error.hpp"

namespace troupe {

/// Sends the process's log where the options say, in their format. A message is always one line,
/// whatever bytes users have put into it.
std::expected<void, error> start_logging(const process_options& settings);

} // namespace troupe
