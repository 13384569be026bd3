#include "clients/cli/input.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstring>

namespace troupe::cli {

std::string read_file(const std::string& path, std::size_t max_bytes) {
  const bool is_stdin = path == "-";
  const std::string name = is_stdin ? "standard input" : path;
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file{
      is_stdin ? ::fdopen(::dup(STDIN_FILENO), "rb") : std::fopen(path.c_str(), "rb"), std::fclose};
  std::string content;
  std::array<char, std::size_t{64} << 10> block{};
  while (file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    content.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
    if (content.size() > max_bytes)
      throw std::invalid_argument{
          fmt::format("{} exceeds the maximum of {} bytes", name, max_bytes)};
  }
  if (!file || std::ferror(file.get()) != 0)
    throw std::invalid_argument{fmt::format("cannot read {}: {}", name, std::strerror(errno))};
  return content;
}

std::string read_payload(const invocation& args,
                         const std::function<sdk::server_limits()>& fetch_limits) {
  if (args.operands.size() > 1)
    return args.operands[1];
  if (::isatty(STDIN_FILENO) != 0)
    throw std::invalid_argument{"pass the text as an argument, or pipe it to standard input"};
  return read_file("-", fetch_limits().max_payload_bytes);
}

} // namespace troupe::cli
