#include "support/catch.hpp"
#include "support/server_process.hpp"
#include "support/test_server.hpp"

#include <csignal>

namespace troupe::supervision_test {

namespace {

using namespace std::chrono_literals;

struct supervision_fixture {
  std::string get_actor_field(const std::string& name, std::string_view field) {
    return client.call("ACTOR INFO " + name).at(field).text;
  }

  void crash_actor(const std::string& name, int times = 1) {
    for (int i = 0; i < times; ++i)
      REQUIRE_THAT(client("DEBUG CRASH-ACTOR " + name), starts_with("-CRASHED"));
  }

  test_server server{{"loglevel", "nothing"}};
  test_client client = server.connect();
  test_client other = server.connect();
};

} // namespace

TEST_CASE("a key is active while in use or watched, and passivated otherwise", "[actors]") {
  test_server server{{"passivate", "yes"}};
  auto client = server.connect();
  const auto get_state = [&](const std::string& name) {
    return client.call("ACTOR INFO " + name).at("state").text;
  };
  client("SET text v");
  client("RPUSH list a");
  CHECK(client("ACTOR INFO absent") == "nil");
  CHECK(get_state("text") == "resting");
  CHECK(client.call("ACTOR INFO text").at("id").is_nil);
  CHECK(get_state("list") == "live");

  client("WATCH text");
  CHECK(client.call("ACTOR LIST").items.size() == 2);
  server.advance(1min);
  CHECK(get_state("text") == "live");
  CHECK(get_state("list") == "resting");
  client("UNWATCH");
  CHECK(client("ACTOR LIST") == "[]");
  CHECK(client("LRANGE list 0 -1") == R"(["a"])");
  CHECK(client.call("ACTOR LIST MATCH l*").items.at(0).at("name").text == "list");
}

TEST_CASE("the number of recently used active keys is limited", "[actors]") {
  test_server server{{"passivate", "yes"}};
  auto client = server.connect();
  for (int i = 0; i < 17'000; ++i)
    client.send("RPUSH list" + std::to_string(i) + " item");
  client.read_raw(17'000 * std::string_view{":1\r\n"}.size());
  CHECK(client.get_info("live_key_actors") == "16384");
  CHECK(client("LPOP list16999") == R"("item")");
  server.advance(1min);
  CHECK(client.get_info("live_key_actors") == "0");
}

TEST_CASE("without passivation every key is live, wherever it is moved", "[actors]") {
  test_server server{{"passivate", "no"}};
  auto client = server.connect();
  for (const char* line : {"MSET a 1 b 2", "HSET c f v", "MOVE a 1", "SWAPDB 0 2"})
    client(line);
  server.advance(1min);
  CHECK(client.get_info("live_key_actors") == "3");
  client("SELECT 2");
  CHECK(client.call("ACTOR LIST").items.size() == 2);
  client("FLUSHALL");
  server.advance(1min);
  CHECK(client.get_info("live_key_actors") == "0");
}

TEST_CASE_METHOD(supervision_fixture,
                 "a crashed key actor restarts with a new id and the same value", "[actors]") {
  client("RPUSH k a b");
  client("RPUSH unrelated c");
  client("EXPIRE k 100");
  other("WATCH k");
  const std::string id = get_actor_field("k", "id");
  const std::string unrelated_id = get_actor_field("unrelated", "id");
  crash_actor("k");
  CHECK(get_actor_field("k", "id") != id);
  CHECK(get_actor_field("k", "restarts") == "1");
  CHECK(get_actor_field("k", "watchers") == "1");
  CHECK(client("LRANGE k 0 -1") == R"(["a", "b"])");
  CHECK(client("TTL k") == "100");
  CHECK(get_actor_field("unrelated", "id") == unrelated_id);
  CHECK(client.get_info("actor_restarts") == "1");
  other("MULTI");
  CHECK(other("EXEC") == "[]");
}

TEST_CASE_METHOD(supervision_fixture, "a fault inside a handler changes nothing", "[actors]") {
  const auto [setup, write, read] = GENERATE(table<const char*, const char*, const char*>({
      {"SET k 1", "INCR k", "GET k"},
      {"SET k 1", "SET k 2 GET EX 5", "GET k"},
      {"SET k 1", "EXPIRE k 5", "TTL k"},
      {"SET k 1", "DEL k", "GET k"},
      {"SET k 1", "RENAME k other", "MGET k other"},
      {"RPUSH k a b", "LPOP k 2", "LRANGE k 0 -1"},
      {"HSET k f 1", "HSET k f 2 g 3", "HGETALL k"},
      {"SADD k 1", "SADD k 2", "SMEMBERS k"},
      {"ZADD k 1 a", "ZPOPMIN k", "ZRANGE k 0 -1"},
  }));
  CAPTURE(write);
  client(setup);
  const std::string before = client(read);
  REQUIRE(client("DEBUG CRASH-ACTOR k BEFORE-CHANGE") == "OK");
  CHECK_THAT(client(write), starts_with("-CRASHED the actor of 'k'"));
  CHECK(client(read) == before);
  CHECK(get_actor_field("k", "restarts") == "1");
  CHECK_FALSE(client.call(write).is_error());
  CHECK(client(read) != before);
}

TEST_CASE_METHOD(supervision_fixture, "a fault in a transaction fails that one command",
                 "[actors]") {
  client("SET k 1");
  client("DEBUG CRASH-ACTOR k BEFORE-CHANGE");
  for (const char* line : {"MULTI", "INCR other", "GETSET k 7", "INCR k"})
    client(line);
  const test_reply replies = client.call("EXEC");
  REQUIRE(replies.items.size() == 3);
  CHECK(replies.items[0].str() == "1");
  CHECK_THAT(replies.items[1].str(), starts_with("-CRASHED"));
  CHECK(replies.items[2].str() == "2");
}

TEST_CASE_METHOD(supervision_fixture, "a client blocked on a crashed key is still served",
                 "[actors]") {
  other.send("BLPOP jobs 0");
  server.wait_until_blocked(1);
  crash_actor("jobs");
  client("DEBUG CRASH-ACTOR jobs BEFORE-CHANGE");
  CHECK_THAT(client("RPUSH jobs lost"), starts_with("-CRASHED"));
  CHECK(get_actor_field("jobs", "waiters") == "1");
  CHECK(get_actor_field("jobs", "restarts") == "2");
  client("RPUSH jobs kept");
  CHECK(other.read() == R"(["jobs", "kept"])");
}

TEST_CASE_METHOD(supervision_fixture, "a fault while a waiter is served loses no item",
                 "[actors]") {
  other.send("BLPOP jobs 0");
  server.wait_until_blocked(1);
  auto next = server.connect();
  next.send("BLPOP jobs 0");
  server.wait_until_blocked(2);
  for (const char* line : {"MULTI", "RPUSH jobs a", "DEBUG CRASH-ACTOR jobs BEFORE-CHANGE", "EXEC"})
    client(line);
  CHECK_THAT(other.read(), starts_with("-CRASHED"));
  CHECK(next.read() == R"(["jobs", "a"])");
}

TEST_CASE_METHOD(supervision_fixture, "a crashed channel or pattern keeps its subscribers",
                 "[actors]") {
  const auto [subscribe, name, publish] = GENERATE(table<const char*, const char*, const char*>({
      {"SUBSCRIBE news", "CHANNEL news", "PUBLISH news hi"},
      {"SSUBSCRIBE news", "SHARDCHANNEL news", "SPUBLISH news hi"},
      {"PSUBSCRIBE n*", "PATTERN n*", "PUBLISH news hi"},
  }));
  other(subscribe);
  const std::string id = get_actor_field(name, "id");
  crash_actor(name, 6);
  CHECK(get_actor_field(name, "id") != id);
  CHECK(get_actor_field(name, "subscribers") == "1");
  CHECK(client(publish) == "1");
  CHECK_THAT(other.read(), contains(R"("news", "hi"])"));
}

TEST_CASE_METHOD(supervision_fixture,
                 "a key that crashes repeatedly is suspended and rejects writes", "[actors]") {
  client("SET k v");
  crash_actor("k", 4);
  server.advance(61s);
  crash_actor("k", 4);
  CHECK(client("APPEND k w") == "2");
  crash_actor("k");
  CHECK_THAT(client("MSET other 1 k 1"), starts_with("-SUSPENDED") && contains("CRASH-ACTOR"));
  CHECK(client("MGET k other") == R"(["vw", nil])");
  CHECK(client("SET other 1") == "OK");
  server.advance(1h);
  CHECK(get_actor_field("k", "suspended") == "1");

  const auto* resume_command = GENERATE("ACTOR RESUME k", "DEL k", "FLUSHDB");
  const bool is_watched = GENERATE(false, true);
  CAPTURE(resume_command, is_watched);
  if (is_watched)
    other("WATCH k");
  client(resume_command);
  CHECK(client.get_info("suspended_keys") == "0");
  CHECK(client("SET k again") == "OK");
}

TEST_CASE_METHOD(supervision_fixture, "waiters stay blocked while their key is suspended",
                 "[actors]") {
  other.send("BLPOP jobs 0");
  server.wait_until_blocked(1);
  crash_actor("jobs", 5);
  CHECK_THAT(client("RPUSH jobs a"), starts_with("-SUSPENDED"));
  client(GENERATE("ACTOR RESUME jobs", "DEL jobs"));
  REQUIRE(client("RPUSH jobs b") == "1");
  CHECK(other.read() == R"(["jobs", "b"])");
}

TEST_CASE("a fault after the first change stops the server", "[actors]") {
  server_process server{{"--enable-debug-command", "yes"}};
  auto client = server.connect();
  client("SET k 1");
  REQUIRE(client("DEBUG CRASH-ACTOR k AFTER-CHANGE") == "OK");
  client.send("INCR k");
  REQUIRE(client.was_closed());
  CHECK(server.wait() == 128 + SIGABRT);
  CHECK_THAT(server.output(), contains("INCR failed after its first change"));
}

} // namespace troupe::supervision_test
