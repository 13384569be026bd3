#include "support/catch.hpp"
#include "support/server_process.hpp"

#include <fmt/format.h>

#include <filesystem>

namespace troupe {
namespace {

std::vector<std::string> list_example_programs() {
  std::vector<std::string> programs;
  for (const auto& entry : std::filesystem::directory_iterator{get_source_path("examples")})
    if (entry.path().extension() == ".py")
      programs.push_back(entry.path());
  return programs;
}

TEST_CASE("every example passes its own checks, and again on the same server", "[examples]") {
  const auto program = GENERATE(from_range(list_example_programs()));
  const auto python = get_env_or("TROUPE_TEST_PYTHON", "/usr/bin/python3");
  const server_process server;
  const auto port = "TROUPE_PORT=" + std::to_string(server.port());
  for (int run = 1; run <= 2; ++run) {
    // -I ignores the environment's Python settings, one of which disables assertions.
    child_process example{{"env", port, python, "-I", program}};
    const int status = example.wait();
    INFO(program << ", run " << run << ":\n" << example.output());
    REQUIRE(status == 0);
    CHECK_FALSE(example.output().empty());
  }
  auto client = server.connect();
  CHECK(client.call("KEYS example:*").items.size() == client.call("KEYS *").items.size());
}

TEST_CASE("an application with an embedded keyspace keeps its data between runs", "[embedding]") {
  const temporary_directory data_directory;
  const auto program = get_built_program_path("embedded-keyspace");
  for (const std::string visit : {"1", "2"}) {
    child_process example{{program, data_directory.path()}};
    CHECK(example.wait() == 0);
    CHECK(example.output() ==
          fmt::format("news: visit {0}\njob: welcome visitor {0}\nOK\n", visit));
  }
  child_process failing_example{{program, get_source_path("README.md")}};
  CHECK(failing_example.wait() == 1);
  CHECK_THAT(failing_example.output(), contains("README.md"));
}

} // namespace
} // namespace troupe
