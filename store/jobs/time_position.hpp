#pragma once

#include "store/base/clock.hpp"
#include "store/jobs/ordered_set.hpp"

#include <algorithm>

namespace troupe {

constexpr sort_key make_time_position(store_time time, std::uint64_t second) {
  return make_sort_key(time.time_since_epoch().count(), second);
}

/// Adds `distance` to the time of `position`. A result before the epoch becomes position 0.
inline sort_key shift_position(sort_key position, std::chrono::milliseconds distance) {
  const __int128_t time = static_cast<__int128_t>(position >> 64) + distance.count();
  if (position == 0 || time < 0)
    return 0;
  return make_sort_key(static_cast<std::uint64_t>(std::min<__int128_t>(time, UINT64_MAX)),
                       static_cast<std::uint64_t>(position));
}

} // namespace troupe
