#pragma once

// Case conversion that affects only ASCII letters, independent of the locale.

#include <algorithm>
#include <string>
#include <string_view>

namespace troupe::sdk::detail {

inline char to_upper_char(char byte) {
  return byte >= 'a' && byte <= 'z' ? static_cast<char>(byte - 'a' + 'A') : byte;
}

inline std::string to_upper(std::string_view text) {
  std::string result{text};
  std::ranges::transform(result, result.begin(), to_upper_char);
  return result;
}

inline bool equals_ignore_case(std::string_view text, std::string_view uppercase) {
  return std::ranges::equal(text, uppercase, {}, to_upper_char);
}

} // namespace troupe::sdk::detail
