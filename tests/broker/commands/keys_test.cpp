#include "support/script.hpp"
#include "support/test_server.hpp"
#include "support/test_settings.hpp"

#include <set>

namespace troupe::keys_test {

namespace {

using namespace std::chrono_literals;

struct key_fixture {
  /// Runs `command` for each number in [0, `count`), substituting the number for `#`.
  void run_numbered_commands(int count, const std::string& command) {
    std::string pipeline;
    for (int i = 0; i < count; ++i)
      pipeline += std::string{command}.replace(command.find('#'), 1, std::to_string(i)) + "\r\n";
    client.send_raw(pipeline);
    for (int i = 0; i < count; ++i)
      client.read_line();
  }

  test_server server;
  test_client client = server.connect();
};

} // namespace

TEST_CASE_METHOD(key_fixture, "a key keeps its expiry time when it is moved or copied", "[keys]") {
  check_replies(client, {{"SET a 1 EX 50", "OK"},
                         {"RPUSH b item", "1"},
                         {"RENAMENX a b", "0"},
                         {"RENAME a a", "OK"},
                         {"RENAME a b", "OK"},
                         {"RENAME a b", "-ERR no such key"},
                         {"COPY b c DB 1", "1"},
                         {"MOVE b 0", "-ERR source and destination objects are the same"},
                         {"MOVE b 16", "-ERR DB index is out of range"},
                         {"MOVE b 1", "1"},
                         {"RANDOMKEY", "nil"},
                         {"SWAPDB 0 1", "OK"},
                         {"TTL b", "50"},
                         {"TTL c", "50"},
                         {"EXISTS a b b c", "3"},
                         {"SELECT 1", "OK"},
                         {"FLUSHDB", "OK"},
                         {"SELECT 0", "OK"},
                         {"UNLINK a b b", "1"},
                         {"KEYS [a-c]", R"(["c"])"}});
}

TEST_CASE_METHOD(key_fixture, "a blocked client is served when a value is moved to its key",
                 "[keys]") {
  const auto* move_command = GENERATE("MOVE jobs 1", "COPY jobs jobs DB 1", "SWAPDB 0 1");
  auto worker = server.connect();
  worker("SELECT 1");
  worker.send("BLPOP jobs 0");
  server.wait_until_blocked(1);
  client("RPUSH jobs a");
  client(move_command);
  CHECK(worker.read() == R"(["jobs", "a"])");
}

TEST_CASE_METHOD(key_fixture, "EXPIRE applies its NX, XX, GT and LT conditions", "[expiry]") {
  check_replies(client,
                {{"EXPIRE k 10", "0"},
                 {"TTL k", "-2"},
                 {"SET k v", "OK"},
                 {"EXPIRE k 10 XX", "0"},
                 {"EXPIRE k 10 GT", "0"},
                 {"EXPIRE k 10 LT", "1"},
                 {"EXPIRE k 20 NX", "0"},
                 {"EXPIRE k 20 GT", "1"},
                 {"EXPIRE k 9223372036854775807", "-ERR invalid expire time in 'expire' command"},
                 {"TTL k", "20"},
                 {"PEXPIREAT k 9223372036854775807", "1"},
                 {"PEXPIRETIME k", "9223372036854775807"},
                 {"PERSIST k", "1"},
                 {"EXPIRETIME k", "-1"},
                 {"EXPIRE k -1", "1"},
                 {"DBSIZE", "0"}});
}

TEST_CASE_METHOD(key_fixture, "a key expires immediately after its last millisecond", "[expiry]") {
  client("SET k v PX 100");
  server.advance(100ms);
  CHECK(client("GET k") == R"("v")");
  server.advance(1ms);
  CHECK(client("GET k") == "nil");
}

TEST_CASE_METHOD(key_fixture, "active expiry removes keys that are never accessed", "[expiry]") {
  run_numbered_commands(10'000, "SET soon# v EX 10");
  run_numbered_commands(300, "SET later# v EX 100");
  run_numbered_commands(20, "SET never# v");
  client("SWAPDB 0 5");
  client("SELECT 5");
  server.advance(11s);
  CHECK(client("DBSIZE") == "320");
  CHECK(client.get_info("db5") == "keys=320,expires=300,avg_ttl=89000,subexpiry=0");
  server.advance(90s);
  CHECK(client("DBSIZE") == "20");
  CHECK(client.get_info("expired_keys") == "10300");
}

TEST_CASE_METHOD(key_fixture, "large values are freed in the background", "[keys]") {
  const auto get_used_memory = [&] { return std::stoll(client.get_info("used_memory")); };
  const std::int64_t baseline_bytes = get_used_memory();
  run_numbered_commands(50'000, "SADD big a-member-that-is-long-enough-to-take-up-some-memory-#");
  const std::int64_t peak_bytes = get_used_memory();
  client("MULTI");
  client(GENERATE("DEL big", "SET big small", "FLUSHALL"));
  client("INFO memory");
  CHECK_THAT(client("EXEC"), contains("lazyfree_pending_objects:1"));
  wait_until("the memory", [&] { return client.get_info("lazyfree_pending_objects") == "0"; });
  CHECK(get_used_memory() - baseline_bytes < (peak_bytes - baseline_bytes) / 2);
}

TEST_CASE_METHOD(key_fixture, "SCAN returns every existing key while the table grows", "[keys]") {
  run_numbered_commands(2000, "SET old# v");
  client("RPUSH old-list item");
  std::set<std::string> seen;
  std::string cursor = "0";
  int round = 0;
  do {
    const test_reply page = client.call("SCAN " + cursor + " MATCH old* COUNT 200 TYPE string");
    cursor = page.items.at(0).text;
    for (const std::string& name : page.items.at(1).get_texts())
      seen.insert(name);
    if (++round < 8)
      run_numbered_commands(2000, "SET new" + std::to_string(round) + "-# v");
  } while (cursor != "0");
  CHECK(round > 1);
  CHECK(seen.size() == 2000);
}

} // namespace troupe::keys_test
