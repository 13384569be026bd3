#pragma once

#include "store/base/error.hpp"

#include <chrono>

namespace troupe {

/// Parses the duration of `@every`: decimal numbers with the units `d`, `h`, `m`, `s` and `ms`, as
/// in `1h30m` or `1.5h`. The sum is a whole number of milliseconds from 1 second to 100 years.
std::expected<std::chrono::milliseconds, error> parse_cron_interval(std::string_view text);

} // namespace troupe
