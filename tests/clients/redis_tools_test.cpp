#include "support/catch.hpp"
#include "support/server_process.hpp"

#include <fmt/core.h>

namespace troupe {
namespace {

/// Runs one of Redis's own tools against `server`, and returns its output.
std::string run_tool(const server_process& server, const test_command& command_line,
                     std::string_view input = {}) {
  auto argv = command_line.args;
  argv.insert(argv.begin() + 1, {"-h", "127.0.0.1", "-p", std::to_string(server.port())});
  child_process tool{argv, input};
  const int status = tool.wait();
  INFO(tool.output());
  REQUIRE(status == 0);
  return tool.output();
}

TEST_CASE("redis-cli runs commands", "[redis-cli]") {
  const server_process server;
  CHECK(run_tool(server, "redis-cli RPUSH jobs a b") == "2\n");
  CHECK(run_tool(server, "redis-cli --no-raw BLPOP jobs 1") == "1) \"jobs\"\n2) \"a\"\n");

  SECTION("from standard input") {
    CHECK(run_tool(server, "redis-cli", "SET k \"two words\"\nGET k\n") == "OK\ntwo words\n");
  }
  SECTION("over RESP3") {
    CHECK(run_tool(server, "redis-cli -3 HSET user name Ada") == "1\n");
    CHECK(run_tool(server, "redis-cli -3 --no-raw HGETALL user") == "1# \"name\" => \"Ada\"\n");
  }
  SECTION("in the selected database") {
    CHECK(run_tool(server, "redis-cli -n 3 EXISTS jobs") == "0\n");
  }
  SECTION("to list keys") {
    CHECK(run_tool(server, "redis-cli --scan --pattern j*") == "jobs\n");
  }
}

TEST_CASE("redis-cli authenticates with a password", "[redis-cli]") {
  const server_process server{{"--requirepass", "sesame"}};
  CHECK_THAT(run_tool(server, "redis-cli PING"), starts_with("NOAUTH"));
  CHECK(run_tool(server, "redis-cli --no-auth-warning -a sesame PING") == "PONG\n");
}

TEST_CASE("redis-cli --pipe loads a file of commands", "[redis-cli]") {
  const server_process server;
  std::string commands;
  for (int i = 0; i < 10'000; ++i)
    commands += test_command(fmt::format("SET key:{0} {0}", i)).encode();
  CHECK_THAT(run_tool(server, "redis-cli --pipe", commands), contains("errors: 0, replies: 10000"));
  auto client = server.connect();
  CHECK(client("DBSIZE") == "10000");
  CHECK(client("GET key:9999") == R"("9999")");
}

TEST_CASE("redis-cli scans a keyspace that contains job queues", "[redis-cli]") {
  const server_process server;
  auto client = server.connect();
  for (const char* command_line :
       {"SET text hello", "RPUSH list a b c", "HSET hash f v", "SADD set a", "ZADD zset 1 a",
        "XADD stream * f v", "JOB.ADD mail hello"})
    client(command_line);
  CHECK_THAT(run_tool(server, "redis-cli --scan"), contains("mail\n") && contains("stream\n"));
  CHECK_THAT(run_tool(server, "redis-cli --bigkeys"),
             contains("Sampled 7 keys") && contains("has 3 items") && contains("1 queues"));
  CHECK_THAT(run_tool(server, "redis-cli --memkeys"),
             contains("Biggest  queue found") && !contains("rror"));
}

TEST_CASE("redis-cli reports latency and statistics", "[redis-cli]") {
  const server_process server;
  server.connect()("MSET a 1 b 2");
  CHECK_THAT(run_tool(server, "redis-cli --latency -i 0.05"),
             Catch::Matchers::Matches(R"(\d+ \d+ [\d.]+ \d+\n)"));
  const child_process stat_process{{"stdbuf", "-oL", "redis-cli", "-h", "127.0.0.1", "-p",
                                    std::to_string(server.port()), "--stat", "-i", "0.01"}};
  wait_until("two lines of --stat",
             [&] { return std::ranges::count(stat_process.output(), '\n') >= 4; });
  CHECK_THAT(stat_process.output(), contains("\n2  ") && !contains("-9223372036854775808"));
}

TEST_CASE("COMMAND DOCS gives redis-cli typed arguments for its hints", "[redis-cli]") {
  const server_process server;
  auto client = server.connect();
  CHECK(client.call("COMMAND DOCS job.take").at("job.take").at("arguments").str() ==
        R"([["name", "n", "type", "integer", "token", "COUNT", "flags", [optional]], )"
        R"(["name", "n", "type", "integer", "token", "PREFETCH", "flags", [optional]], )"
        R"(["name", "ms", "type", "integer", "token", "BLOCK", "flags", [optional]], )"
        R"(["name", "queue", "type", "key", "key_spec_index", 0, "token", "QUEUES", )"
        R"("flags", [multiple]]])");
  CHECK_THAT(run_tool(server, "redis-cli --no-raw", "HELP JOB.TAKE\n"),
             contains("[COUNT n] [PREFETCH n] [BLOCK ms] QUEUES queue [queue ...]"));
}

TEST_CASE("COMMAND reports the access flags of each key", "[redis-cli]") {
  const server_process server;
  auto client = server.connect();
  CHECK(client("COMMAND GETKEYSANDFLAGS LMOVE a b LEFT RIGHT") ==
        R"([["a", [RW, access, delete]], ["b", [RW, insert]]])");
  CHECK(client("COMMAND GETKEYS EVAL return 0") == "[]");
  const test_reply move = client.call("COMMAND INFO lmove").items.at(0);
  CHECK(move.items.at(6).str() == "[@write, @list, @slow]");
  CHECK(move.items.at(8).items.at(1).at("flags").str() == "[RW, insert]");
  CHECK_THAT(client("COMMAND LIST FILTERBY ACLCAT Queue"),
             contains("job.add") && !contains("lpush"));
}

TEST_CASE("redis-benchmark runs its standard suite", "[redis-benchmark]") {
  const server_process server;
  const auto pipeline_depth = GENERATE(1, 16);
  const auto report =
      run_tool(server, fmt::format("redis-benchmark --csv -n 320 -c 4 -P {}", pipeline_depth));
  for (const auto* name : {"PING_INLINE", "SET", "GET", "LPOP", "ZPOPMIN", "LRANGE_600", "MSET"})
    CHECK_THAT(report, contains(fmt::format("\n\"{}", name)));
  CHECK_THAT(report, !contains("WARNING") && !contains("rror"));
  // On each connection it may send a final batch without waiting for the replies.
  CHECK(server.connect().call("GET counter:__rand_int__").integer() >= 320);
}

} // namespace
} // namespace troupe
