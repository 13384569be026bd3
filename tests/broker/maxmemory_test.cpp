#include "broker/config/machine_memory.hpp"
#include "support/catch.hpp"
#include "support/temporary_directory.hpp"
#include "support/test_server.hpp"

#include <fstream>

namespace troupe::maxmemory_test {
namespace {

/// Sets maxmemory 8 MB below the memory in use.
void set_maxmemory_below_usage(test_client& client) {
  const std::string limit = std::to_string(std::stoll(client.get_info("used_memory")) - (8 << 20));
  REQUIRE(client({"CONFIG", "SET", "maxmemory", limit}) == "OK");
}

TEST_CASE("at maxmemory, commands that add data are rejected, and reads and removals succeed",
          "[maxmemory]") {
  test_server server;
  auto client = server.connect();
  client("SETRANGE padding 33000000 x");
  client("RPUSH queue a b c");
  client("SET counter 1");
  set_maxmemory_below_usage(client);

  for (const auto* command : {"SET k v", "RPUSH queue d", "INCR counter", "HSET h f v",
                              "ZADD z 1 m", "COPY queue other", "JOB.ADD mail hello"})
    CHECK_THAT(client(command), starts_with("-OOM command not allowed"));
  CHECK(client("DBSIZE") == "3");
  CHECK(client("GET counter") == R"("1")");
  CHECK(client("LPOP queue") == R"("a")");
  CHECK(client("RPOPLPUSH queue taken") == R"("c")");
  CHECK(client("EXPIRE counter 10") == "1");

  SECTION("a transaction that would grow runs none of its commands") {
    client("MULTI");
    client("DEL counter");
    CHECK_THAT(client("SET k v"), starts_with("-OOM"));
    CHECK_THAT(client("EXEC"), starts_with("-EXECABORT"));
    CHECK(client("EXISTS counter k") == "1");
  }
  SECTION("deleting a key frees memory for writes") {
    CHECK(client("DEL padding") == "1");
    CHECK(client("SET k v") == "OK");
  }
}

TEST_CASE("a short request cannot take the server far past maxmemory", "[maxmemory]") {
  test_server server{{"maxmemory", "200mb"}};
  auto client = server.connect();
  CHECK_THAT(client("SETRANGE k 500000000 x"), starts_with("-OOM"));
  CHECK(client.get_info("maxmemory") == "209715200");
}

TEST_CASE("a transaction is aborted if memory fills up after it was queued", "[maxmemory]") {
  test_server server;
  auto client = server.connect();
  auto other = server.connect();
  for (const auto* step : {"SETRANGE padding 33000000 x", "MULTI", "DEL padding", "SET k v"})
    client(step);
  set_maxmemory_below_usage(other);
  CHECK_THAT(client("EXEC"), starts_with("-EXECABORT Transaction discarded because of: OOM"));
  CHECK(client("EXISTS padding k") == "1");
}

TEST_CASE("MEMORY USAGE is close to what a key adds to the memory in use", "[maxmemory]") {
  test_server server{{"appendonly", "no"}, {"io-threads", "1"}};
  auto client = server.connect();
  const auto get_used_bytes = [&] { return std::stod(client.get_info("used_memory")); };
  const std::string command = GENERATE("RPUSH k", "SADD k", "HSET k", "ZADD k");
  std::string line = command;
  for (int item = 100'000; item < 160'000; ++item)
    line += " " + std::to_string(item) + (item % 2 == 0 ? "" : "-and-some-more-text");
  client(line);
  const double estimate = std::stod(client("MEMORY USAGE k SAMPLES 0"));
  const double before = get_used_bytes();
  client("FLUSHALL SYNC");
  CHECK(std::abs(estimate / (before - get_used_bytes()) - 1) < 0.2);
  CHECK(client("MEMORY USAGE k") == "nil");
}

TEST_CASE("the memory available is the lowest limit of any enclosing control group",
          "[maxmemory]") {
  const temporary_directory root;
  const auto write = [&](const std::string& name, const std::string& text) {
    std::filesystem::create_directories((root.path() / name).parent_path());
    std::ofstream{root.path() / name} << text;
  };
  const std::int64_t machine = get_available_memory_bytes(root.path());
  write("proc/self/cgroup", "3:cpu:/other\n0::/a/b\n");
  write("sys/fs/cgroup/a/b/memory.max", "max\n");
  CHECK(get_available_memory_bytes(root.path()) == machine);
  write("sys/fs/cgroup/a/memory.max", "5000000\n");
  CHECK(get_available_memory_bytes(root.path()) == 5'000'000);
  write("proc/self/cgroup", "4:memory:/box\n");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "7000000\n");
  CHECK(get_available_memory_bytes(root.path()) == 7'000'000);
}

} // namespace
} // namespace troupe::maxmemory_test
