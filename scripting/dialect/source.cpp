#include "scripting/dialect/source.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>

namespace troupe {

namespace {

constexpr auto npos = std::string_view::npos;

/// The size of the `[==[ ... ]==]` that starts `text`, or 0 if none does.
std::size_t get_long_bracket_size(std::string_view text) {
  const std::size_t second = text.starts_with('[') ? text.find_first_not_of('=', 1) : npos;
  if (second == npos || text[second] != '[')
    return 0;
  const std::string closing = ']' + std::string(second - 1, '=') + ']';
  const std::size_t end = text.find(closing, second);
  return end == npos ? text.size() : end + closing.size();
}

std::size_t get_quoted_size(std::string_view text) {
  std::size_t offset = 1;
  while (offset < text.size() && text[offset] != text[0])
    offset += text[offset] == '\\' ? 2 : 1;
  return std::min(offset + 1, text.size());
}

/// The size of the comment, string, identifier or other character that starts `text`.
std::size_t get_token_size(std::string_view text) {
  if (text.starts_with("--")) {
    const std::size_t bracket = get_long_bracket_size(text.substr(2));
    return bracket > 0 ? bracket + 2 : std::min(text.find_first_of("\r\n"), text.size());
  }
  if (text[0] == '"' || text[0] == '\'')
    return get_quoted_size(text);
  if (text.starts_with("..."))
    return 3;
  const auto* identifier_end = std::ranges::find_if_not(
      text, [](char character) { return absl::ascii_isalnum(character) || character == '_'; });
  return std::max<std::size_t>(
      {1, get_long_bracket_size(text), std::size_t(identifier_end - text.begin())});
}

void append_translated_string(std::string& out, std::string_view quoted) {
  constexpr std::string_view known_escapes = "abfnrtv\\\"'\r\n0123456789";
  for (std::size_t offset = 0; offset < quoted.size(); ++offset) {
    if (quoted[offset] == '\\' && offset + 1 < quoted.size()) {
      ++offset;
      if (known_escapes.contains(quoted[offset]))
        out += '\\';
    }
    out += quoted[offset];
  }
}

template <class Visit>
void for_each_token(std::string_view source, Visit visit) {
  while (!source.empty()) {
    const std::size_t size = get_token_size(source);
    visit(source.substr(0, size));
    source.remove_prefix(size);
  }
}

} // namespace

std::string translate_lua51(std::string_view source) {
  bool mentions_arg = false;
  for_each_token(source, [&](std::string_view token) { mentions_arg |= token == "arg"; });

  std::string out;
  bool in_parameters = false;
  bool variadic = false;
  for_each_token(source, [&](std::string_view token) {
    if (token[0] == '"' || token[0] == '\'')
      return append_translated_string(out, token);
    out += token;
    if (token == "_ENV") {
      out += '_';
    } else if (token == "function") {
      in_parameters = true;
      variadic = false;
    } else if (token == "...") {
      variadic = true;
    } else if (token == ")" && in_parameters) {
      in_parameters = false;
      if (variadic && mentions_arg)
        out += " local arg = {n = _ENV.select('#', ...), ...};";
    }
  });
  return out;
}

} // namespace troupe
