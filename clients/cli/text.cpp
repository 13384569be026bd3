#include "clients/cli/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>

namespace troupe::cli {
namespace {

struct decoded_character {
  char32_t code = 0;
  /// Zero if the bytes are not UTF-8.
  std::size_t size = 0;
};

bool is_continuation_byte(char byte) {
  return (static_cast<unsigned char>(byte) & 0xc0) == 0x80;
}

decoded_character decode_character(std::string_view bytes) {
  constexpr std::array<char32_t, 5> min_code_by_size{0, 0, 0x80, 0x800, 0x10000};
  const auto lead_byte = static_cast<unsigned char>(bytes[0]);
  const std::size_t size = std::countl_one(lead_byte);
  if (size == 0)
    return {lead_byte, 1};
  if (size == 1 || size > 4 || size > bytes.size())
    return {};
  char32_t code = lead_byte & (0x7f >> size);
  for (const char byte : bytes.substr(1, size - 1)) {
    if (!is_continuation_byte(byte))
      return {};
    code = code << 6 | (byte & 0x3f);
  }
  if (code < min_code_by_size[size] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
    return {};
  return {code, size};
}

/// Includes line separators and bidirectional controls.
bool is_control(char32_t code) {
  return code < 0x20 || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

} // namespace

bool is_utf8(std::string_view bytes) {
  for (std::size_t size = 0; !bytes.empty(); bytes.remove_prefix(size))
    if ((size = decode_character(bytes).size) == 0)
      return false;
  return true;
}

std::string escape_text(std::string_view bytes, whitespace_mode mode) {
  std::string text;
  while (!bytes.empty()) {
    const auto [code, size] = decode_character(bytes);
    const bool is_whitespace = code == '\n' || code == '\t';
    if (size > 0 && (!is_control(code) || (is_whitespace && mode == whitespace_mode::preserved))) {
      text += bytes.substr(0, size);
      bytes.remove_prefix(size);
      continue;
    }
    if (is_whitespace)
      text += code == '\n' ? "\\n" : "\\t";
    else
      text += fmt::format("\\x{:02x}", static_cast<unsigned char>(bytes[0]));
    bytes.remove_prefix(1);
  }
  return text;
}

std::string escape_and_truncate(std::string_view bytes, std::size_t max_characters) {
  std::size_t end = 0;
  for (std::size_t count = 0; count < max_characters && end < bytes.size(); ++count)
    end += std::max<std::size_t>(decode_character(bytes.substr(end)).size, 1);
  return escape_text(bytes.substr(0, end)) + (end < bytes.size() ? "..." : "");
}

std::size_t count_characters(std::string_view text) {
  return text.size() - std::ranges::count_if(text, is_continuation_byte);
}

std::string format_duration(std::chrono::milliseconds duration) {
  using namespace std::chrono_literals;
  if (duration < 2s)
    return fmt::format("{}ms", duration.count());
  if (duration < 2min)
    return fmt::format("{}s", duration / 1s);
  if (duration < 2h)
    return fmt::format("{}m", duration / 1min);
  return duration < 48h ? fmt::format("{}h", duration / 1h) : fmt::format("{}d", duration / 24h);
}

} // namespace troupe::cli
