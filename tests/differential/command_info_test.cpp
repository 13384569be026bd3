#include "support/catch.hpp"
#include "support/server_process.hpp"

#include <fmt/core.h>

#include <map>

namespace troupe::command_info_test {
namespace {

using signatures = std::map<std::string, std::string>;

void collect_signatures(const test_reply& commands, signatures& result) {
  constexpr std::size_t subcommands_index = 9;
  for (const auto& command : commands.items) {
    const auto get_field = [&](std::size_t index) { return command.items.at(index).text; };
    result[get_field(0)] = fmt::format("arity {}, keys {} to {} by {}", get_field(1), get_field(3),
                                       get_field(4), get_field(5));
    collect_signatures(command.items.at(subcommands_index), result);
  }
}

signatures get_signatures(const server_process& server) {
  signatures result;
  collect_signatures(server.connect().call("COMMAND INFO"), result);
  return result;
}

TEST_CASE("COMMAND INFO gives the arity and key positions that Redis gives") {
  const server_process troupe;
  auto actual = get_signatures(troupe);
  auto client = troupe.connect();
  std::erase_if(actual, [&](const auto& entry) { // Unsupported commands take any arity.
    const test_reply docs = client.call({"COMMAND", "DOCS", entry.first});
    return docs.at(entry.first).at("summary").text.starts_with("Not supported");
  });
  int compared_count = 0;
  for (const auto& [name, expected] : get_signatures(server_process{{}, get_redis_binary()})) {
    if (actual.contains(name)) {
      INFO(name);
      CHECK(actual[name] == expected);
      ++compared_count;
    }
  }
  CHECK(compared_count > 150);
}

} // namespace
} // namespace troupe::command_info_test
