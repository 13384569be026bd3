#pragma once

#include <cstdint>
#include <string_view>

namespace troupe {

/// Hashes `name` for a hash table. The seed is random per process, which prevents hash flooding.
[[gnu::pure]] std::uint64_t hash_name(std::string_view name) noexcept;

} // namespace troupe
