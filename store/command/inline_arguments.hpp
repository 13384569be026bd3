#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace troupe {

/// Splits `line` into `args`, with Redis's quoting: `"a\n\x41"` and `'it\'s'`. Unescapes in place.
/// Returns false if a quote is unterminated or not followed by a space.
bool split_inline_arguments(std::span<char> line, std::vector<std::string_view>& args);

/// Appends `arg` in double quotes, in the form that `split_inline_arguments` parses.
void append_quoted(std::string& line, std::string_view arg);

} // namespace troupe
