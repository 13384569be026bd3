#include "support/catch.hpp"
#include "support/server_process.hpp"
#include "support/test_files.hpp"

namespace troupe::command_line_test {
namespace {

std::string run_check(int expected_status, std::vector<std::string> args,
                      std::string_view input = {}) {
  args.insert(args.begin(), {get_troupe_binary(), "check"});
  child_process program{args, input};
  CHECK(program.wait() == expected_status);
  return program.output();
}

TEST_CASE("an extra argument after an option's value is rejected, not appended", "[options]") {
  const std::string option = GENERATE("--requirepass", "--dir", "--logfile", "--hz", "--port");
  CHECK_THAT(run_check(1, {option, "10", "redis.conf"}),
             contains(option + ": ") && contains("before the options"));
}

TEST_CASE("a dash reads directives from standard input, between the file and the options",
          "[options]") {
  const test_files files;
  const std::string file = files.write("redis.conf", "timeout 1\nmaxclients 1\ndatabases 1");
  const std::string input = "maxclients 2\r\ndatabases 2\r\nrequirepass tea\r\n";
  CHECK_THAT(run_check(0, {file, "--databases", "3", "-"}, input),
             contains("timeout 1\n") && contains("maxclients 2\n") && contains("databases 3\n"));
  CHECK_THAT(run_check(0, {"-", "--dir", "/data"}, input),
             contains("dir /data\n") && contains("requirepass (redacted)"));
  CHECK_THAT(run_check(0, {"-"}, "appendonly no"), contains("volatile-jobs no\n"));
  CHECK_THAT(run_check(1, {"-"}, "\nport x"), contains("standard input:2: port"));
}

TEST_CASE("a password is read from the command line as Redis reads it", "[options]") {
  const auto [flags, password] = GENERATE(table<std::vector<std::string>, std::string>({
      {{"--requirepass 'tea'"}, "tea"},
      {{R"(--requirepass "green\x20tea")"}, "green tea"},
      {{"--requirepass", "'tea'"}, "'tea'"},
      {{"--requirepass", "green tea"}, "green tea"},
      {{"--requirepass", "--tea"}, "--tea"},
      {{"--save", "--requirepass=it's"}, "it's"},
  }));
  CHECK(server_process{flags}.connect()({"AUTH", password}) == "OK");
}

TEST_CASE("an unclosed quote on the command line is rejected", "[options]") {
  CHECK_THAT(run_check(1, {"--requirepass 'tea"}), contains("not closed") && !contains("tea"));
}

} // namespace
} // namespace troupe::command_line_test
