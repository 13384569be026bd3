#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Number parsing and formatting, compatible with Redis.

namespace troupe {

/// Accepts only the form that `number_text` writes: no plus sign, spaces or leading zeros.
inline std::optional<std::int64_t> to_integer(std::string_view text) {
  std::int64_t value = 0;
  const char* end = text.data() + text.size();
  const auto [parse_end, status] = std::from_chars(text.data(), end, value);
  if (status != std::errc{} || parse_end != end ||
      (text[value < 0 ? 1 : 0] == '0' && text.size() > 1))
    return std::nullopt;
  return text[0] == '-' && value == 0 ? std::nullopt : std::optional{value};
}

/// Accepts infinities, but not NaN, spaces, or numbers that overflow or underflow.
std::optional<double> to_double(std::string_view text);

/// Like `to_double`, in the extended precision that INCRBYFLOAT and HINCRBYFLOAT use.
std::optional<long double> to_long_double(std::string_view text);

/// Fixed notation with up to 17 decimals.
std::string format_long_double(long double value);

/// A formatted number in a stack buffer. A double gets the shortest digits that round-trip.
class number_text {
public:
  explicit number_text(std::int64_t value) { write(value); }
  explicit number_text(double value);

  operator std::string_view() const { return {digits_.data(), size_}; }

private:
  void write(std::int64_t value) {
    size_ = std::to_chars(digits_.begin(), digits_.end(), value).ptr - digits_.begin();
  }

  std::array<char, 40> digits_;
  std::size_t size_ = 0;
};

} // namespace troupe
