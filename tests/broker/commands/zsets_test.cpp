#include "support/catch.hpp"
#include "support/test_server.hpp"

#include <fmt/core.h>

#include <set>

namespace troupe::zsets_test {

namespace {

using namespace std::chrono_literals;

/// Returns the items of the flat reply to `command`, separated by spaces.
std::string join_reply(test_client& client, const test_command& command) {
  const test_reply reply = client.call(command);
  std::string line = reply.text;
  for (const std::string& text : reply.get_texts())
    line += (line.empty() ? "" : " ") + text;
  return line;
}

test_client connect_blocked_client(test_server& server, const test_command& command,
                                   int blocked_count) {
  test_client blocked_client = server.connect();
  blocked_client.send(command);
  server.wait_until_blocked(blocked_count);
  return blocked_client;
}

} // namespace

TEST_CASE("sorted sets behave the same in every encoding", "[zset]") {
  test_server server{{"zset-max-listpack-entries", GENERATE("128", "0")}};
  test_client client = server.connect();
  const auto call_joined = [&](const test_command& command) { return join_reply(client, command); };
  REQUIRE(client("ZADD z 3 d 2 c 1 a 2 b +inf e") == "5");

  SECTION("ZADD changes only what its options allow") {
    CHECK(call_joined("ZADD z NX 9 a 0 f") == "1");
    CHECK(call_joined("ZADD z XX CH 9 b 2 c 0 g") == "1");
    CHECK(call_joined("ZADD z GT CH 0 a 4 d") == "1");
    CHECK(call_joined("ZADD z LT CH 5 c 5 e") == "1");
    CHECK(client("ZADD z GT INCR -1 a") == "nil");
    CHECK(call_joined("ZINCRBY z 0.5 a") == "1.5");
    CHECK(call_joined("ZRANGE z 0 -1 WITHSCORES") == "f 0 a 1.5 c 2 d 4 e 5 b 9");
  }
  SECTION("a rejected command changes nothing") {
    CHECK(client("ZADD z 7 a nan b") == "-ERR value is not a valid float");
    CHECK(client("ZADD z 7 a 8") == "-ERR syntax error");
    CHECK_THAT(client("ZADD z NX GT 7 a"), starts_with("-ERR GT, LT, and/or NX"));
    CHECK(client("ZINCRBY z -inf e") == "-ERR resulting score is not a number (NaN)");
    CHECK(client("ZREMRANGEBYSCORE z 0 x") == "-ERR min or max is not a float");
    CHECK(client("ZREMRANGEBYLEX z a +") == "-ERR min or max not valid string range item");
    CHECK(client("ZUNIONSTORE z 1 z WEIGHTS x") == "-ERR weight value is not a float");
    CHECK(client("ZPOPDUE z 1") == "-ERR syntax error");
    CHECK(call_joined("ZRANGE z 0 -1 WITHSCORES") == "a 1 b 2 c 2 d 3 e inf");
  }
  SECTION("members have scores and ranks") {
    CHECK(client("ZMSCORE z c x") == R"(["2", nil])");
    CHECK(client("ZRANK z c") == "2");
    CHECK(client("ZREVRANK z d WITHSCORE") == R"([1, "3"])");
    CHECK(client("ZRANK z x") == "nil");
    CHECK(client("ZSCAN z 0 MATCH d COUNT 100") == R"(["0", ["d", "3"]])");
  }
  SECTION("ranges select by rank, score or name, in both directions") {
    CHECK(call_joined("ZREVRANGE z 1 -3") == "d c");
    CHECK(call_joined("ZRANGEBYSCORE z (1 (inf") == "b c d");
    CHECK(call_joined("ZRANGEBYSCORE z -inf 3 LIMIT 1 2") == "b c");
    CHECK(call_joined("ZRANGEBYSCORE z -inf 2 LIMIT 2 2") == "c");
    CHECK(call_joined("ZRANGE z 3 2 BYSCORE REV LIMIT 1 5") == "c b");
    CHECK(client("ZRANGEBYSCORE z 0 9 LIMIT -1 2") == "[]");
    CHECK(call_joined("ZREVRANGEBYLEX z + (b LIMIT 1 -1") == "d c");
    CHECK(call_joined("ZCOUNT z 3 1") == "0");
    CHECK(call_joined("ZLEXCOUNT z - [c") == "3");
  }
  SECTION("the key is deleted with its last member") {
    CHECK(call_joined("ZREMRANGEBYSCORE z 2 2") == "2");
    CHECK(call_joined("ZREMRANGEBYRANK z -1 -1") == "1");
    CHECK(call_joined("ZREMRANGEBYLEX z - (d") == "1");
    CHECK(call_joined("ZREM z d x") == "1");
    CHECK(call_joined("EXISTS z") == "0");
  }
  SECTION("pops work at either end") {
    CHECK(call_joined("ZPOPMIN z") == "a 1");
    CHECK(call_joined("ZPOPMAX z 2") == "e inf d 3");
    CHECK(client("ZMPOP 2 none z MIN COUNT 9") == R"(["z", [["b", "2"], ["c", "2"]]])");
    CHECK(client("ZMPOP 1 z MAX") == "nil");
  }
  SECTION("RESP3 pairs members with scores that are doubles") {
    client("HELLO 3");
    CHECK(client("ZRANGE z 0 0 WITHSCORES") == R"([["a", (double) 1]])");
    CHECK(client("ZPOPMIN z") == R"(["a", (double) 1])");
    CHECK(client("ZPOPDUE z COUNT 1") == R"([["b", (double) 2]])");
  }
  SECTION("set operations accept plain sets, and a destination that is also a source") {
    client("SADD s a d 7");
    client("SADD numbers 7 8");
    CHECK(call_joined("ZINTER 2 z s WEIGHTS 2 10 WITHSCORES") == "a 12 d 16");
    CHECK(call_joined("ZUNION 2 numbers s AGGREGATE MAX WEIGHTS 5 1 WITHSCORES") ==
          "a 1 d 1 7 5 8 5");
    CHECK(call_joined("ZDIFF 3 z s none") == "b c e");
    CHECK(call_joined("ZINTERCARD 2 z z LIMIT 3") == "3");
    CHECK(call_joined("ZUNIONSTORE z 2 z z WEIGHTS 1 -1") == "5");
    CHECK(call_joined("ZRANGESTORE z z 3 4") == "2");
    CHECK(call_joined("ZRANGE z 0 -1 WITHSCORES") == "d 0 e 0");
    CHECK(call_joined("ZDIFFSTORE z 2 z z") == "0");
    CHECK(call_joined("EXISTS z") == "0");
  }
  SECTION("random members repeat only for a negative count, which is bounded") {
    const auto sample = client.call("ZRANDMEMBER z 4").get_texts();
    CHECK(std::set(sample.begin(), sample.end()).size() == 4);
    CHECK(client.call("ZRANDMEMBER z -20 WITHSCORES").items.size() == 40);
    CHECK_THAT(client("ZRANDMEMBER z -1000001"), starts_with("-ERR value is out of range"));
  }
  SECTION("conversion from the packed encoding keeps the members and the expiry time") {
    client("EXPIRE z 100");
    CHECK(call_joined({"ZADD", "z", "0", std::string(70'000, 'x')}) == "1");
    CHECK(call_joined("ZRANGE z 1 -1") == "a b c d e");
    CHECK(call_joined("TTL z") == "100");
  }
}

TEST_CASE("blocked pops are served in order of arrival, or time out", "[zset][blocking]") {
  test_server server;
  test_client first = connect_blocked_client(server, "BZPOPMAX other z 0", 1);
  test_client second = connect_blocked_client(server, "BZMPOP 0 1 z MIN COUNT 5", 2);
  test_client third = connect_blocked_client(server, "BZPOPMIN z 1.5", 3);
  server.connect()("ZADD z 1 a 2 b 3 c");
  CHECK(first.read() == R"(["z", "c", "3"])");
  CHECK(second.read() == R"(["z", [["a", "1"], ["b", "2"]]])");
  server.advance(1500ms);
  CHECK(third.read() == "nil");
}

TEST_CASE("ZPOPDUE pops a member at its due time and never earlier", "[zset][blocking]") {
  test_server server;
  test_client client = server.connect();
  const std::int64_t now = server.now_ms();
  client(fmt::format("ZADD z -inf a -0.5 b {} c {}.25 d 1e300 e +inf f", now, now + 10));
  REQUIRE(join_reply(client, "ZPOPDUE z") == "a -inf");
  REQUIRE(join_reply(client, "ZPOPDUE z COUNT 4") == fmt::format("b -0.5 c {}", now));
  REQUIRE(client("ZPOPDUE z") == "[]");
  test_client worker = connect_blocked_client(server, "BZPOPDUE other z 60", 1);

  SECTION("a fractional time waits for the next whole millisecond") {
    server.advance(10'999us);
    CHECK(client("ZCARD z") == "3");
    server.advance(1us);
    CHECK(worker.read() == fmt::format(R"(["z", "d", "{}.25"])", now + 10));
  }
  SECTION("adding an earlier member reschedules the wake-up") {
    client(fmt::format("ZADD z {} sooner", now + 2));
    server.advance(2ms);
    CHECK(worker.read() == fmt::format(R"(["z", "sooner", "{}"])", now + 2));
  }
  SECTION("scores beyond the clock's range are never due") {
    client("ZREM z d");
    server.advance(60s);
    CHECK(worker.read() == "nil");
    CHECK(client("ZCARD z") == "2");
  }
}

} // namespace troupe::zsets_test
