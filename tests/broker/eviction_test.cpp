#include "support/script.hpp"
#include "support/test_server.hpp"

#include <fmt/format.h>

namespace troupe::eviction_test {
namespace {

using namespace std::chrono_literals;

/// Runs `line` `count` times, with `{0}` replaced by the index and `{1}` by a 1,000-byte value.
/// Returns the number of replies equal to `expected_reply`.
int run_indexed_commands(test_client& client, std::string_view line, int count,
                         std::string_view expected_reply) {
  const std::string value(1000, 'x');
  int matching = 0;
  for (int first = 0; first < count; first += 10) {
    const int end = std::min(first + 10, count);
    std::string batch;
    for (int number = first; number < end; ++number)
      batch += test_command(fmt::format(fmt::runtime(line), number, value)).encode();
    client.send_raw(batch);
    for (int number = first; number < end; ++number)
      matching += client.read() == expected_reply ? 1 : 0;
  }
  return matching;
}

int count_keys_with_prefix(test_client& client, std::string_view prefix) {
  return static_cast<int>(client.call({"KEYS", fmt::format("{}*", prefix)}).items.size());
}

std::int64_t get_used_memory(test_client& client) {
  return std::stoll(client.get_info("used_memory"));
}

void set_maxmemory(test_client& client, std::int64_t bytes) {
  REQUIRE(client({"CONFIG", "SET", "maxmemory", std::to_string(bytes)}) == "OK");
}

TEST_CASE("every policy keeps memory at its limit, and volatile policies keep keys without a TTL",
          "[eviction]") {
  const std::string policy =
      GENERATE("allkeys-lru", "allkeys-lfu", "allkeys-random", "volatile-lru", "volatile-lfu",
               "volatile-random", "volatile-ttl");
  CAPTURE(policy);
  test_server server{{"maxmemory-policy", policy}};
  auto client = server.connect();
  client("JOB.ADD mail hello");
  const std::int64_t baseline_bytes = get_used_memory(client);
  run_indexed_commands(client, "SET persist:{0} {1}", 1000, "OK");
  const std::int64_t limit =
      baseline_bytes + (get_used_memory(client) - baseline_bytes) * 3; // 3,000 keys.
  set_maxmemory(client, limit);
  server.advance(2min);

  CHECK(run_indexed_commands(client, "SET expire:{0} {1} EX 1000", 6000, "OK") == 6000);
  CHECK(get_used_memory(client) < limit + 200'000);
  set_maxmemory(client, 0); // Otherwise the replies below would trigger eviction.
  CHECK(client.get_info("maxmemory_policy") == policy);
  const int remaining_count =
      count_keys_with_prefix(client, "expire:") + count_keys_with_prefix(client, "persist:");
  CHECK(remaining_count > 2000);
  CHECK(std::stoi(client.get_info("evicted_keys")) == 7000 - remaining_count);
  CHECK((count_keys_with_prefix(client, "persist:") == 1000) == policy.starts_with("volatile"));
  CHECK(client("TYPE mail") == "queue");
}

TEST_CASE("each policy evicts the keys that it names, in whichever database", "[eviction]") {
  const std::string policy = GENERATE("allkeys-lru", "allkeys-lfu", "volatile-ttl");
  CAPTURE(policy);
  test_server server{{"maxmemory-policy", policy}};
  auto client = server.connect();
  auto other = server.connect();
  other(GENERATE("SELECT 0", "SELECT 3"));
  run_indexed_commands(client, "SET warm:{0} {1} EX 9000", 2000, "OK");
  run_indexed_commands(other, "SET stale:{0} {1} EX 1000", 2000, "OK");
  server.advance(1s);
  run_indexed_commands(client, "STRLEN warm:{0}", 2000, "1000");
  run_indexed_commands(other, "EXISTS stale:{0}", 2000, "1");

  set_maxmemory(client, get_used_memory(client) - 1'000'000);
  server.advance(0s);
  CHECK(count_keys_with_prefix(client, "warm:") == 2000);
  CHECK(count_keys_with_prefix(other, "stale:") < 1400);
}

TEST_CASE("evict-only restricts eviction, and writes are rejected if no key is evictable",
          "[eviction]") {
  test_server server{{"maxmemory-policy", "allkeys-lru"}, {"evict-only", "page:* *:html"}};
  auto client = server.connect();
  run_indexed_commands(client, "SET job:{0} {1}", 9000, "OK");
  run_indexed_commands(client, "SET page:{0} {1}", 20, "OK");
  run_indexed_commands(client, "SET {0}:html {1}", 20, "OK");
  set_maxmemory(client, get_used_memory(client) - 2'000'000);
  server.advance(0s);
  CHECK(client("DBSIZE") == "9000");
  CHECK(count_keys_with_prefix(client, "job:") == 9000);
  CHECK_THAT(client("SET page:0 v"), starts_with("-OOM"));

  SECTION("a key that is renamed to match a pattern becomes evictable") {
    client("RENAME job:7 page:7");
    server.advance(0s);
    CHECK(client("DBSIZE") == "8999");
  }
  SECTION("wider patterns apply at once") {
    client({"CONFIG", "SET", "evict-only", ""});
    CHECK(client("SET page:0 v") == "OK");
  }
}

TEST_CASE("a key that gains an expiry time can be evicted by a volatile policy", "[eviction]") {
  test_server server{{"maxmemory-policy", "volatile-lru"}};
  auto client = server.connect();
  client("SETRANGE padding 9000000 x");
  set_maxmemory(client, get_used_memory(client) - 4'000'000);
  CHECK_THAT(client("SET k v"), starts_with("-OOM"));
  client("EXPIRE padding 100");
  CHECK(client("SET k v") == "OK");
  CHECK(client("KEYS *") == R"(["k"])");
}

TEST_CASE("nothing is evicted in the middle of a script or transaction", "[eviction]") {
  test_server server{{"maxmemory-policy", "allkeys-random"}};
  auto client = server.connect();
  set_maxmemory(client, get_used_memory(client) + 2'000'000);
  const std::string script = "for i = 1, 5000 do redis.call('SET', i, string.rep('x', 1000)) end "
                             "return redis.call('DBSIZE')";
  SECTION("a script") {
    CHECK(client({"EVAL", script, "0"}) == "5000");
  }
  SECTION("a transaction") {
    client("MULTI");
    run_indexed_commands(client, "SETRANGE {0} 999 x", 5000, "QUEUED");
    client("DBSIZE");
    CHECK(client.call("EXEC").items.at(5000).integer() == 5000);
  }
  server.advance(0s);
  CHECK(client.call("DBSIZE").integer() < 2500);
}

TEST_CASE("an eviction notifies watchers and subscribers, and persists across a restart",
          "[eviction]") {
  test_server server{{"appendonly", "yes"},
                     {"maxmemory-policy", "volatile-ttl"},
                     {"notify-keyspace-events", "Ee"}};
  auto client = server.connect();
  auto listener = server.connect();
  listener("SUBSCRIBE __keyevent@0__:evicted");
  for (const auto* step : {"SET kept v", "SET victim v EX 100", "WATCH victim"})
    client(step);
  set_maxmemory(client, 1);
  CHECK(listener.read() == R"(["message", "__keyevent@0__:evicted", "victim"])");
  check_replies(client, {{"MULTI", "OK"}, {"EXEC", "nil"}});
  set_maxmemory(client, 0);
  server.restart();
  CHECK(server.connect()("KEYS *") == R"(["kept"])");
}

TEST_CASE("OBJECT IDLETIME counts from the last access, which introspection does not update",
          "[object]") {
  test_server server;
  auto client = server.connect();
  client("SET k v");
  server.advance(90s);
  for (const auto* command : {"EXISTS k", "TYPE k", "TTL k", "MEMORY USAGE k", "OBJECT ENCODING k",
                              "CLIENT NO-TOUCH ON", "GET k"})
    client(command);
  check_replies(client, {{"OBJECT IDLETIME k", "90"},
                         {"TOUCH k none", "1"},
                         {"OBJECT IDLETIME k", "0"},
                         {"OBJECT IDLETIME none", "nil"},
                         {"OBJECT REFCOUNT k", "1"}});
  CHECK_THAT(client("OBJECT FREQ k"), starts_with("-ERR An LFU maxmemory policy is not selected"));
}

TEST_CASE("OBJECT FREQ rises with use, and falls with time", "[object]") {
  test_server server;
  auto client = server.connect();
  client("SET k v");
  client("CONFIG SET maxmemory-policy allkeys-lfu lfu-log-factor 0 lfu-decay-time 2");
  CHECK(client("OBJECT FREQ k") == "5");
  run_indexed_commands(client, "GET k", 95, "");
  client("APPEND k enough-to-move-it-elsewhere");
  CHECK(client("OBJECT FREQ k") == "101");
  for (int period = 0; period < 40; ++period) {
    server.advance(2min);
    client("PING");
  }
  CHECK(client("OBJECT FREQ k") == "61");
  client("CONFIG SET lfu-log-factor 10");
  run_indexed_commands(client, "GET k", 1000, "");
  CHECK(client.call("OBJECT FREQ k").integer() < 75);
  server.advance(24h);
  CHECK(client("OBJECT FREQ k") == "0");
}

TEST_CASE("OBJECT ENCODING gives Redis's names", "[object]") {
  test_server server{{"list-max-listpack-size", "1"}};
  auto client = server.connect();
  const std::pair<const char*, std::string_view> encodings[] = {{"SET a{0} 12", "int"},
                                                                {"SET a{0} word", "embstr"},
                                                                {"SET a{0} {1}", "raw"},
                                                                {"RPUSH a{0} x", "listpack"},
                                                                {"RPUSH a{0} x {1}", "quicklist"},
                                                                {"HSET a{0} f v", "listpack"},
                                                                {"HSET a{0} f {1}", "hashtable"},
                                                                {"SADD a{0} 1", "intset"},
                                                                {"SADD a{0} x", "listpack"},
                                                                {"SADD a{0} {1}", "hashtable"},
                                                                {"ZADD a{0} 1 x", "listpack"},
                                                                {"ZADD a{0} 1 {1}", "skiplist"},
                                                                {"XADD a{0} * f v", "stream"},
                                                                {"JOB.ADD a{0} x", "queue"}};
  for (const auto& [line, name] : encodings) {
    CAPTURE(line);
    client("DEL a0");
    run_indexed_commands(client, line, 1, "");
    CHECK(client.call("OBJECT ENCODING a0").text == name);
  }
}

TEST_CASE("MEMORY measures streams and queues, and reports on the server", "[maxmemory]") {
  test_server server{{"appendonly", "no"}, {"io-threads", "1"}};
  auto client = server.connect();
  run_indexed_commands(client, GENERATE("XADD k * field {1}", "JOB.ADD k {1}"), 3000, "");
  const double estimate = std::stod(client("MEMORY USAGE k"));
  const test_reply stats = client.call("MEMORY STATS");
  CHECK(stats.at("keys.count").integer() == 1);
  client("DEL k");
  CHECK(client("MEMORY PURGE") == "OK");
  const auto freed = stats.at("total.allocated").integer() - get_used_memory(client);
  CHECK(std::abs(estimate / static_cast<double>(freed) - 1) < 0.2);

  CHECK(client.call("MEMORY MALLOC-STATS").type == '$');
  set_maxmemory(client, 1);
  CHECK_THAT(client.call("MEMORY DOCTOR").text, starts_with("Memory is within a tenth"));
}

} // namespace
} // namespace troupe::eviction_test
