#pragma once

#include <string>
#include <string_view>

namespace troupe {

/// Translates Lua 5.1 source to equivalent Lua 5.4, preserving line numbers: an unknown escape
/// yields its character, `_ENV` is an ordinary identifier, and a variadic function has `arg`.
std::string translate_lua51(std::string_view source);

} // namespace troupe
