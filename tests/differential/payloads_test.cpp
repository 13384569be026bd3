#include "support/catch.hpp"
#include "support/sample_data.hpp"
#include "support/server_process.hpp"

#include <filesystem>

namespace troupe::payloads_test {
namespace {

void copy_keys(const server_process& source, const server_process& target) {
  auto from = source.connect();
  auto to = target.connect();
  for (const char* select : {"SELECT 0", "SELECT 3"}) {
    from(select);
    to(select);
    for (const std::string& name : from.call("KEYS *").get_texts()) {
      INFO(name);
      const std::string expiry =
          std::to_string(std::max(from.call({"PEXPIRETIME", name}).integer(), 0L));
      CHECK(to({"RESTORE", name, expiry, from.call({"DUMP", name}).text, "ABSTTL"}) == "OK");
    }
  }
}

void load_fixtures(const server_process& server) {
  auto client = server.connect();
  run_fixture(client, "commands.txt");
  run_fixture(client, "field-expiry.txt");
}

TEST_CASE("DUMP and RESTORE exchange every type with Redis, both ways") {
  const server_process troupe;
  const server_process redis{{"--sanitize-dump-payload", "yes"}, get_redis_binary()};
  const bool is_troupe_source = GENERATE(true, false);
  load_fixtures(is_troupe_source ? troupe : redis);
  copy_keys(is_troupe_source ? troupe : redis, is_troupe_source ? redis : troupe);
  CHECK(find_first_difference(troupe.connect(), redis.connect()) == "");
}

TEST_CASE("FUNCTION DUMP and FUNCTION RESTORE exchange libraries with Redis, both ways") {
  const server_process troupe;
  const server_process redis{{}, get_redis_binary()};
  const bool is_troupe_source = GENERATE(true, false);
  auto from = (is_troupe_source ? troupe : redis).connect();
  auto to = (is_troupe_source ? redis : troupe).connect();
  from({"FUNCTION", "LOAD",
        "#!lua name=long\nredis.register_function('size', function() return #'" +
            std::string(500, 'x') + "' end)"});
  CHECK(to({"FUNCTION", "RESTORE", from.call("FUNCTION DUMP").text}) == "OK");
  CHECK(to("FCALL size 0") == "500");
}

TEST_CASE("Redis's stock redis.conf is read as it is") {
  const std::string file =
      std::filesystem::path{get_redis_binary()}.parent_path().parent_path() / "etc/redis.conf";
  child_process checker{{get_troupe_binary(), "check", file}};
  CHECK(checker.wait() == 0);
  CHECK_THAT(checker.output(), contains("appendonly no\n") && contains("have no effect"));
}

TEST_CASE("Redis starts on what export writes") {
  const temporary_directory data_directory;
  const std::string dir = data_directory.path();
  load_fixtures(server_process{{"--dir", dir, "--appendonly", "yes"}});
  child_process exporter{{get_troupe_binary(), "export", dir + "/dump.rdb", "--dir", dir}};
  REQUIRE(exporter.wait() == 0);
  const server_process troupe{{"--dir", dir}};
  const server_process redis{{"--dir", dir, "--sanitize-dump-payload", "yes"}, get_redis_binary()};
  wait_until("Redis to load", [&] { return redis.connect()("PING") == "PONG"; });
  CHECK(find_first_difference(troupe.connect(), redis.connect()) == "");
}

} // namespace
} // namespace troupe::payloads_test
