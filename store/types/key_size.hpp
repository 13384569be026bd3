#pragma once

#include <cstddef>

namespace troupe {

class key;

/// Estimates the memory used by `target`, which must exist. A large collection is extrapolated from
/// about `samples` items, or measured in full if `samples` is 0.
std::size_t estimate_bytes(const key& target, std::size_t samples);

} // namespace troupe
