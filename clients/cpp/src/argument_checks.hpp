#pragma once

// These throw `std::invalid_argument` with the parameter's name and value.

#include <chrono>
#include <cstdint>
#include <format>
#include <stdexcept>
#include <string_view>

namespace troupe::sdk::detail {

inline void check_minimum(std::string_view name, std::int64_t number, std::int64_t minimum) {
  if (number < minimum)
    throw std::invalid_argument{
        std::format("{} must be at least {}, not {}", name, minimum, number)};
}

/// For a duration that is sent to the server, which enforces the maximum.
inline void check_duration(std::string_view name, std::chrono::milliseconds duration,
                           std::chrono::milliseconds minimum = {}) {
  if (duration < minimum)
    throw std::invalid_argument{std::format("{} must be at least {} ms, not {} ms", name,
                                            minimum.count(), duration.count())};
}

/// For a duration that the client adds to a time point. The maximum prevents overflow.
inline void check_timeout(std::string_view name, std::chrono::milliseconds timeout) {
  if (timeout.count() < 0 || timeout > std::chrono::years{100})
    throw std::invalid_argument{
        std::format("{} must be from 0 ms to 100 years, not {} ms", name, timeout.count())};
}

} // namespace troupe::sdk::detail
