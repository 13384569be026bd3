#pragma once

#include <chrono>
#include <string>
#include <string_view>

namespace troupe::cli {

bool is_utf8(std::string_view bytes);

/// Whether newlines and tabs are escaped.
enum class whitespace_mode : std::uint8_t { escaped, preserved };

/// Escapes control characters and invalid UTF-8: `\x1b`, `\n`, `\xff`.
std::string escape_text(std::string_view bytes, whitespace_mode mode = whitespace_mode::escaped);

/// Like `escape_text`, but truncates to `max_characters` of the input.
std::string escape_and_truncate(std::string_view bytes, std::size_t max_characters);

/// Counts the code points of UTF-8 text.
std::size_t count_characters(std::string_view text);

/// Rounds down to one unit: "250ms", "12s", "3h".
std::string format_duration(std::chrono::milliseconds duration);

} // namespace troupe::cli
