#pragma once

#include <chrono>

namespace troupe::sdk::detail {

using clock = std::chrono::steady_clock;

} // namespace troupe::sdk::detail
