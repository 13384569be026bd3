#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

// Lua 5.1 number parsing, formatting and conversion.

namespace troupe {

/// Truncates toward zero. An out-of-range value becomes INT64_MIN, as in Redis on x86-64.
inline std::int64_t truncate_to_int64(double value) {
  return value >= -0x1p63 && value < 0x1p63 ? static_cast<std::int64_t>(value)
                                            : std::numeric_limits<std::int64_t>::min();
}

/// Accepts the syntax of `strtod`, with optional surrounding whitespace.
std::optional<double> parse_lua_number(const char* text);

/// A number formatted as by `%.14g`, without heap allocation.
class lua_number_text {
public:
  static constexpr int default_digits = 14;

  explicit lua_number_text(double value, int digits = default_digits);

  operator std::string_view() const { return {text_.data(), size_}; }

private:
  std::array<char, 32> text_;
  std::size_t size_;
};

} // namespace troupe
