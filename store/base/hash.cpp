#include "store/base/hash.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <random>

namespace troupe {

namespace {

const std::uint64_t seed = [] {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>{}(device);
}();

} // namespace

std::uint64_t hash_name(std::string_view name) noexcept {
  return XXH3_64bits_withSeed(name.data(), name.size(), seed);
}

} // namespace troupe
