#include "support/catch.hpp"
#include "support/native_client.hpp"
#include "support/test_server.hpp"

namespace troupe::client_caching_test {

namespace {

using namespace std::chrono_literals;

struct tracking_fixture {
  tracking_fixture() { reader("HELLO 3"); }

  /// Checks that no invalidation message is pending.
  void check_no_invalidation() { CHECK(reader("PING") == "PONG"); }

  test_server server;
  test_client reader = server.connect();
  test_client writer = server.connect();
};

} // namespace

TEST_CASE_METHOD(tracking_fixture, "a client receives one invalidation for a key that it read",
                 "[tracking]") {
  CHECK(reader("CLIENT TRACKING ON") == "OK");
  writer("SET k v PX 100");
  reader("GET k");
  SECTION("by a write") {
    writer("APPEND k x");
  }
  SECTION("by a rename") {
    writer("RENAME k other");
  }
  SECTION("by a script") {
    writer({"EVAL", "redis.call('DEL', 'k')", "0"});
  }
  SECTION("by expiry") {
    server.advance(2s);
  }
  CHECK(reader.read() == R"(>["invalidate", ["k"]])");
  writer("SET k again");
  writer("SET unread v");
  check_no_invalidation();

  writer("SWAPDB 0 1");
  CHECK(reader.read() == R"(>["invalidate", nil])");
}

TEST_CASE_METHOD(tracking_fixture, "an invalidation never splits a reply", "[tracking]") {
  reader("CLIENT TRACKING ON");
  reader("MULTI");
  reader("GET k");
  reader("SET k v");
  reader("GET k");
  CHECK(reader("EXEC") == R"([nil, OK, "v"])");
  CHECK(reader.read() == R"(>["invalidate", ["k"]])");
}

TEST_CASE_METHOD(tracking_fixture, "NOLOOP suppresses invalidations only for a client's own writes",
                 "[tracking]") {
  reader("CLIENT TRACKING ON NOLOOP");
  reader("GET own");
  reader("SET own v");
  check_no_invalidation();

  reader("LLEN to");
  writer.send("BLMOVE from to LEFT LEFT 0");
  server.wait_until_blocked(1);
  CHECK(reader("RPUSH from x") == "1");
  CHECK(reader.read() == R"(>["invalidate", ["to"]])");
}

TEST_CASE_METHOD(tracking_fixture, "OPTIN tracks only the command after CACHING", "[tracking]") {
  reader("CLIENT TRACKING ON OPTIN");
  reader("GET a");
  CHECK(reader("CLIENT CACHING YES") == "OK");
  reader("GET b");
  reader("GET c");
  writer("MSET a 1 b 1 c 1");
  CHECK(reader.read() == R"(>["invalidate", ["b"]])");
  check_no_invalidation();
  CHECK(reader("CLIENT CACHING NO").starts_with("-ERR CLIENT CACHING NO is only valid"));
}

TEST_CASE_METHOD(tracking_fixture, "BCAST invalidates every key with a registered prefix",
                 "[tracking]") {
  CHECK(reader("CLIENT TRACKING ON BCAST PREFIX user: PREFIX x") == "OK");
  CHECK(reader("CLIENT TRACKING ON BCAST PREFIX us").starts_with("-ERR Prefix 'us' overlaps"));
  writer("MSET user:1 a user:2 b other c");
  CHECK(reader.read() == R"(>["invalidate", ["user:1", "user:2"]])");
  CHECK(reader("RESET") == "RESET");
  CHECK(writer.get_info("tracking_total_prefixes") == "0");
}

TEST_CASE_METHOD(tracking_fixture, "RESP2 and native clients get invalidations too", "[tracking]") {
  auto listener = server.connect();
  const std::string id = listener("CLIENT ID");
  listener("SUBSCRIBE __redis__:invalidate");
  CHECK(writer("CLIENT TRACKING ON REDIRECT " + id) == "OK");
  writer("GET k");
  native_client native{server.port()};
  CHECK(native("CLIENT TRACKING ON") == "OK");
  CHECK(native("GET k") == "nil");
  reader("SET k v");
  CHECK(listener.read() == R"(["message", "__redis__:invalidate", ["k"]])");
  CHECK(native.read() == R"([2, invalidate, [["k"]]])");
}

TEST_CASE_METHOD(tracking_fixture, "a key evicted from a full tracking table is invalidated",
                 "[tracking][limit]") {
  writer("CONFIG SET tracking-table-max-keys 1");
  reader("CLIENT TRACKING ON");
  CHECK(reader("MGET a b") == "[nil, nil]");
  CHECK(reader.read().starts_with(R"(>["invalidate", [")"));
  CHECK(writer.get_info("tracking_total_keys") == "1");
}

TEST_CASE_METHOD(tracking_fixture, "CLIENT PAUSE blocks writers until it ends",
                 "[clients][pause]") {
  CHECK(reader("CLIENT PAUSE 1000 WRITE") == "OK");
  writer.send("SET k v");
  server.wait_until_blocked(1);
  CHECK(reader("GET k") == "nil");
  SECTION("by time") {
    server.advance(1001ms);
  }
  SECTION("by command") {
    CHECK(reader("CLIENT UNPAUSE") == "OK");
  }
  CHECK(writer.read() == "OK");
}

TEST_CASE_METHOD(tracking_fixture, "CLIENT PAUSE WRITE allows scripts that declare no-writes",
                 "[clients][pause]") {
  constexpr std::string_view script = "#!lua flags=no-writes\nreturn 1";
  const std::string sha1 = reader.call({"SCRIPT", "LOAD", script}).text;
  reader({"FUNCTION", "LOAD",
          "#!lua name=lib\nredis.register_function{function_name = 'one', flags = {'no-writes'}, "
          "callback = function() return 1 end}"});
  CHECK(reader("CLIENT PAUSE 1000 WRITE") == "OK");
  CHECK(writer({"EVAL", script, "0"}) == "1");
  CHECK(writer({"EVALSHA", sha1, "0"}) == "1");
  CHECK(writer("MULTI") == "OK");
  CHECK(writer("FCALL one 0") == "QUEUED");
  CHECK(writer("EXEC") == "[1]");
  CHECK(writer("EVAL_RO redis.call('PUBLISH','c','m') 0").starts_with("-ERR Write commands"));

  writer.send(GENERATE("PFCOUNT k", "EVAL return(0) 0"));
  server.wait_until_blocked(1);
  CHECK(reader("CLIENT UNPAUSE") == "OK");
  CHECK(writer.read() == "0");
}

} // namespace troupe::client_caching_test
