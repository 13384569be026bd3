#include "store/base/numbers.hpp"

#include "store/base/bytes.hpp"

#include <fast_float/fast_float.h>
#include <fmt/compile.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cmath>
#include <cstdlib>

namespace troupe {

namespace {

constexpr std::size_t max_float_text_bytes = std::size_t{5} * 1024;

/// Reads all of `text` with `strtod` or `strtold`, whose grammar is the one that Redis accepts.
template <class Float>
std::optional<Float> parse_float(std::string_view text, Float (*read)(const char*, char**)) {
  if (text.empty() || std::isspace(static_cast<unsigned char>(text[0])) != 0)
    return std::nullopt;
  const std::string terminated{text};
  char* parse_end = nullptr;
  errno = 0;
  const Float value = read(terminated.c_str(), &parse_end);
  const bool out_of_range = errno == ERANGE && (std::isinf(value) || value == 0);
  if (parse_end != terminated.c_str() + terminated.size() || out_of_range || std::isnan(value))
    return std::nullopt;
  return value;
}

/// Equivalent to `to_chars` with 17 decimals, but avoids `printf`. Returns null unless the integer
/// part and the fraction each fit in 64 bits.
char* put_fixed_point(char* out, long double value) {
  constexpr std::uint64_t decimal_scale = 100'000'000'000'000'000;
  const long double magnitude = std::abs(value);
  if (!(magnitude < 0x1p63L))
    return nullptr;
  const auto integer_part = static_cast<std::uint64_t>(magnitude);
  const long double scaled = (magnitude - integer_part) * 0x1p64L;
  const auto fraction = static_cast<std::uint64_t>(scaled);
  if (fraction != scaled)
    return nullptr;
  const __uint128_t exact = __uint128_t{fraction} * decimal_scale;
  // Round half to even.
  const std::uint64_t decimals = (exact + INT64_MAX + (exact >> 64 & 1)) >> 64;
  return fmt::format_to(out, FMT_COMPILE("{}{}.{:017}"), value < 0 ? "-" : "",
                        integer_part + decimals / decimal_scale, decimals % decimal_scale);
}

} // namespace

std::optional<double> to_double(std::string_view text) {
  if (text == "0")
    return 0.0;
  double value = 0;
  const char* end = text.data() + text.size();
  const auto [parse_end, status] = fast_float::from_chars(text.data(), end, value);
  if (status == std::errc{} && parse_end == end && std::isnormal(value)) [[likely]]
    return value;
  return parse_float<double>(text, std::strtod);
}

std::optional<long double> to_long_double(std::string_view text) {
  if (text.size() >= max_float_text_bytes)
    return std::nullopt;
  return parse_float<long double>(text, std::strtold);
}

std::string format_long_double(long double value) {
  std::array<char, max_float_text_bytes> buffer;
  const char* end = put_fixed_point(buffer.data(), value);
  if (end == nullptr)
    end = std::to_chars(buffer.begin(), buffer.end(), value, std::chars_format::fixed, 17).ptr;
  std::string_view text{buffer.data(), end};
  text = text.substr(0, text.find_last_not_of('0') + 1);
  if (text.ends_with('.'))
    text.remove_suffix(1);
  return std::string{text == "-0" ? "0" : text};
}

number_text::number_text(double value) {
  constexpr double max_plain_integer = 0x1p62;
  if (std::abs(value) <= max_plain_integer) {
    const auto integer_part = static_cast<std::int64_t>(value);
    if (static_cast<double>(integer_part) == value && (integer_part != 0 || !std::signbit(value))) {
      write(integer_part);
      return;
    }
  }
  char* out = digits_.data();
  if (!std::isfinite(value) || value == 0) {
    size_ = std::to_chars(out, digits_.end(), value).ptr - out;
    return;
  }
  if (value < 0)
    *out++ = '-';

  // Take the shortest digits from "d.ddde+xx", then lay them out by Redis's rules.
  std::array<char, 32> buffer;
  char* end =
      std::to_chars(buffer.begin(), buffer.end(), std::abs(value), std::chars_format::scientific)
          .ptr;
  char* exponent_mark = std::find(buffer.begin(), end, 'e');
  int exponent = 0;
  std::from_chars(exponent_mark + (exponent_mark[1] == '+' ? 2 : 1), end, exponent);
  const std::string_view digits{buffer.begin(), std::remove(buffer.begin(), exponent_mark, '.')};
  const int count = static_cast<int>(digits.size());
  const int scale = exponent - count + 1;

  if (scale >= 0 && exponent < count + 7) {
    out = std::fill_n(put(out, digits), scale, '0');
  } else if (scale < 0 && (scale > -7 || std::abs(exponent) < 4)) {
    if (exponent < 0)
      out = put(std::fill_n(put(out, "0."), -exponent - 1, '0'), digits);
    else
      out = put(put(put(out, digits.substr(0, exponent + 1)), "."), digits.substr(exponent + 1));
  } else {
    *out++ = digits[0];
    if (count > 1)
      out = put(put(out, "."), digits.substr(1));
    out = put(out, exponent < 0 ? "e-" : "e+");
    out = std::to_chars(out, digits_.end(), std::abs(exponent)).ptr;
  }
  size_ = out - digits_.data();
}

} // namespace troupe
