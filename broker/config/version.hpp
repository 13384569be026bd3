#pragma once

#include <string_view>

namespace troupe {

std::string_view get_troupe_version();

/// The Redis version that the server emulates. Frameworks check it against their minimum version.
constexpr std::string_view redis_version = "7.4.0";

} // namespace troupe
