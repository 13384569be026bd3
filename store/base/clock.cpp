#include "store/base/clock.hpp"

#include <ctime>

namespace troupe {

instant system_clock::now() const {
  timespec time{};
  ::clock_gettime(CLOCK_BOOTTIME, &time);
  // The one-year offset keeps the result away from zero, which means "never".
  return instant{std::chrono::days{365} + std::chrono::seconds{time.tv_sec} +
                 std::chrono::microseconds{time.tv_nsec / 1000}};
}

std::chrono::microseconds system_clock::get_wall_offset() const {
  constexpr int max_attempts = 8;
  constexpr std::chrono::microseconds max_error{200};
  // A preemption between the two readings would look like a step of the wall clock.
  for (int attempt = 1;; ++attempt) {
    const instant before = now();
    const auto wall_time =
        std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now());
    if (now() - before <= max_error || attempt == max_attempts)
      return wall_time.time_since_epoch() - before.time_since_epoch();
  }
}

} // namespace troupe
