#include "store/command/inline_arguments.hpp"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <charconv>

namespace troupe {

namespace {

bool is_space(char byte) {
  return absl::ascii_isspace(byte);
}

/// Decodes the escape sequence that follows a backslash.
char take_escape(char*& cursor, const char* end) {
  unsigned char byte = 0;
  if (*cursor == 'x' && end - cursor > 2 &&
      std::from_chars(cursor + 1, cursor + 3, byte, 16).ptr == cursor + 3) {
    cursor += 3;
    return static_cast<char>(byte);
  }
  constexpr std::string_view letters = "nrtba";
  constexpr std::string_view control_characters = "\n\r\t\b\a";
  const char letter = *cursor++;
  const std::size_t index = letters.find(letter);
  return index == std::string_view::npos ? letter : control_characters[index];
}

} // namespace

bool split_inline_arguments(std::span<char> line, std::vector<std::string_view>& args) {
  char* cursor = line.data();
  const char* const end = cursor + line.size();
  for (;;) {
    while (cursor != end && is_space(*cursor))
      ++cursor;
    if (cursor == end)
      return true;
    char* const start = cursor;
    while (cursor != end && !is_space(*cursor) && *cursor != '"' && *cursor != '\'')
      ++cursor;
    char* out = cursor;
    if (cursor != end && !is_space(*cursor)) {
      const char quote = *cursor++;
      while (cursor != end && *cursor != quote) {
        char byte = *cursor++;
        if (byte == '\\' && cursor != end && (quote == '"' || *cursor == '\''))
          byte = take_escape(cursor, end);
        *out++ = byte;
      }
      if (cursor == end || (cursor + 1 != end && !is_space(cursor[1])))
        return false;
      ++cursor;
    }
    args.emplace_back(start, out);
  }
}

void append_quoted(std::string& line, std::string_view arg) {
  constexpr std::string_view special = "\\\"\n\r\t\a\b";
  constexpr std::string_view letters = "\\\"nrtab";
  line += '"';
  for (const char byte : arg) {
    if (const std::size_t index = special.find(byte); index != std::string_view::npos)
      line += {'\\', letters[index]};
    else if (absl::ascii_isprint(byte))
      line += byte;
    else
      line += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
  }
  line += '"';
}

} // namespace troupe
