#include "scripting/script_flags.hpp"

#include <algorithm>

namespace troupe {

bool script_flags::set(std::string_view name) {
  const auto* found = std::ranges::find(names, name);
  if (found != names.end())
    bits.set(found - names.begin());
  return found != names.end();
}

std::expected<shebang, error> shebang::parse(std::string_view source) {
  constexpr std::string_view whitespace = " \t\r";
  const std::size_t line_end = source.find('\n');
  if (line_end == std::string_view::npos)
    return error{"Invalid script shebang"};
  std::string_view line = source.substr(2, line_end - 2);
  const auto take_token = [&] {
    const std::string_view token = line.substr(0, line.find_first_of(whitespace));
    line.remove_prefix(std::min(line.find_first_not_of(whitespace, token.size()), line.size()));
    return token;
  };
  shebang parsed{.engine = take_token(), .body = source.substr(line_end)};
  while (!line.empty())
    parsed.options.push_back(take_token());
  return parsed;
}

} // namespace troupe
