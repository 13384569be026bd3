// Replaces store/base/hash.cpp in these tests. That file uses a new seed in each process, which
// changes the order of a snapshot's keys, so a failed simulation could not be reproduced.

#include "store/base/hash.hpp"

#include <functional>

namespace troupe {

std::uint64_t hash_name(std::string_view name) noexcept {
  return std::hash<std::string_view>{}(name);
}

} // namespace troupe
