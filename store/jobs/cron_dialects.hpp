#pragma once

#include "store/base/error.hpp"

#include <span>

namespace troupe {

/// Rejects the syntax of another scheduler (AWS, Quartz, crontab) that is unsupported or has a
/// different meaning here. The error gives the equivalent expression if one exists. `fields` is the
/// expression split at whitespace.
std::expected<void, error> check_cron_dialect(std::span<const std::string> fields);

} // namespace troupe
