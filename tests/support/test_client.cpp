#include "support/test_client.hpp"

#include <fmt/core.h>

#include <sstream>
#include <stdexcept>

namespace troupe {

test_command::test_command(std::string_view line) {
  std::istringstream stream{std::string{line}};
  for (std::string arg; std::getline(stream, arg, ' ');)
    if (!arg.empty())
      args.push_back(arg);
}

std::string test_command::encode() const {
  auto frame = fmt::format("*{}\r\n", args.size());
  for (const auto& arg : args)
    frame.append(fmt::format("${}\r\n", arg.size())).append(arg).append("\r\n");
  return frame;
}

test_reply test_client::call(const test_command& command) {
  send(command);
  return read_reply(*this);
}

std::string test_client::get_info(std::string_view field) {
  const auto report = call("INFO everything").text;
  const auto label = fmt::format("\n{}:", field);
  const auto found = report.find(label);
  if (found == std::string::npos)
    throw std::runtime_error(fmt::format("INFO has no {}: {}", field, report));
  const auto start = found + label.size();
  return report.substr(start, report.find('\r', start) - start);
}

} // namespace troupe
