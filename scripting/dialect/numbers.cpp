#include "scripting/dialect/numbers.hpp"

#include <absl/strings/ascii.h>

#include <charconv>
#include <cmath>
#include <cstdlib>

namespace troupe {

std::optional<double> parse_lua_number(const char* text) {
  constexpr int max_exact_digits = 18;
  std::int64_t integer_part = 0;
  int digits = 0;
  for (; digits < max_exact_digits && absl::ascii_isdigit(text[digits]); ++digits)
    integer_part = integer_part * 10 + (text[digits] - '0');
  if (digits > 0 && text[digits] == '\0')
    return static_cast<double>(integer_part);

  char* end = nullptr;
  const double value = std::strtod(text, &end);
  if (end == text)
    return std::nullopt;
  while (absl::ascii_isspace(*end))
    ++end;
  return *end == '\0' ? std::optional{value} : std::nullopt;
}

lua_number_text::lua_number_text(double value, int digits) {
  const std::int64_t integer_part = truncate_to_int64(value);
  const bool plain = digits == default_digits && std::abs(value) < 1e14 &&
                     static_cast<double>(integer_part) == value &&
                     (integer_part != 0 || !std::signbit(value));
  const auto written =
      plain ? std::to_chars(text_.begin(), text_.end(), integer_part)
            : std::to_chars(text_.begin(), text_.end(), value, std::chars_format::general, digits);
  size_ = written.ptr - text_.begin();
}

} // namespace troupe
