#pragma once

#include <fmt/format.h>

#include <span>
#include <string>

// Requests that this server sends: to other nodes, and to itself on behalf of the dashboard.

namespace troupe {

inline void append_bulk(std::string& request, std::string_view word) {
  fmt::format_to(std::back_inserter(request), "${}\r\n", word.size());
  request.append(word).append("\r\n");
}

inline std::string encode_command(std::span<const std::string> args) {
  std::string request = fmt::format("*{}\r\n", args.size());
  for (const std::string& word : args)
    append_bulk(request, word);
  return request;
}

} // namespace troupe
