#include "support/script.hpp"
#include "support/test_server.hpp"

namespace troupe::key_events_test {
namespace {

using namespace std::chrono_literals;

/// A server that publishes events, and a subscriber to the channels of all keys.
struct key_event_fixture {
  explicit key_event_fixture(std::string_view event_flags)
      : server{{"notify-keyspace-events", event_flags}} {
    subscriber("PSUBSCRIBE __keyspace@*");
  }

  /// Returns the events since the last call, each as `key:event`.
  std::string read_events() {
    client("PUBLISH __keyspace@end end");
    std::string seen;
    for (;;) {
      const std::vector<std::string> message = read_reply(subscriber).get_texts();
      if (message.at(3) == "end")
        return seen;
      seen += (seen.empty() ? "" : " ") + message[2].substr(message[2].find(':') + 1) + ":" +
              message[3];
    }
  }

  void check_events(std::initializer_list<std::pair<const char*, std::string_view>> cases) {
    for (const auto& [command, expected] : cases) {
      CAPTURE(command);
      CHECK_FALSE(client.call(command).is_error());
      CHECK(read_events() == expected);
    }
  }

  test_server server;
  test_client client = server.connect();
  test_client subscriber = server.connect();
};

TEST_CASE("each change publishes Redis's event, and a no-op publishes none", "[events]") {
  key_event_fixture{"KA"}.check_events({
      {"RPUSH l a b c d e", "l:rpush"},
      {"LPUSHX none a", ""},
      {"LSET l 0 z", "l:lset"},
      {"LINSERT l BEFORE z y", "l:linsert"},
      {"LREM l 0 y", "l:lrem"},
      {"LREM l 0 y", ""},
      {"LPOP l 0", ""},
      {"BRPOP l 0", "l:rpop"},
      {"LMOVE l m LEFT LEFT", "m:lpush l:lpop"},
      {"LTRIM l 1 0", "l:ltrim l:del"},
      {"LMPOP 1 m LEFT", "m:lpop m:del"},
      {"HSET h a 1 b 2", "h:hset"},
      {"HSETNX h a 1", ""},
      {"HINCRBY h a 1", "h:hincrby"},
      {"HINCRBYFLOAT h a 1", "h:hincrbyfloat"},
      {"HEXPIRE h 9 FIELDS 2 a b", "h:hexpire"},
      {"HPERSIST h FIELDS 1 a", "h:hpersist"},
      {"HEXPIRE h 0 FIELDS 1 b", "h:hdel"},
      {"COPY h i", "i:copy_to"},
      {"HDEL h a", "h:hdel h:del"},
      {"RENAME i j", "i:rename_from j:rename_to"},
      {"EXPIRE j 9", "j:expire"},
      {"PERSIST j", "j:persist"},
      {"MOVE j 1", "j:move_from j:move_to"},
      {"SADD s a b c", "s:sadd"},
      {"SADD s a", ""},
      {"SREM s a", "s:srem"},
      {"SMOVE s t b", "s:srem t:sadd"},
      {"SUNIONSTORE u s t", "u:sunionstore"},
      {"SINTERSTORE u s t", "u:del"},
      {"SPOP s", "s:spop s:del"},
      {"EXPIRE t 0", "t:del"},
      {"ZADD z 1 a 2 b 3 c 4 d", "z:zadd"},
      {"ZADD z 1 a", ""},
      {"ZINCRBY z 9 a", "z:zincr"},
      {"ZREM z a", "z:zrem"},
      {"ZRANGESTORE y z 0 0", "y:zrangestore"},
      {"ZDIFFSTORE y 1 z", "y:zdiffstore"},
      {"ZPOPMAX z", "z:zpopmax"},
      {"ZREMRANGEBYSCORE z 0 9", "z:zremrangebyscore z:del"},
      {"XADD x 1 f v", "x:xadd"},
      {"XADD x MAXLEN 1 2 f v", "x:xadd x:xtrim"},
      {"XGROUP CREATE x g 0", "x:xgroup-create"},
      {"XREADGROUP GROUP g ada STREAMS x >", "x:xgroup-createconsumer"},
      {"XGROUP DELCONSUMER x g ada", "x:xgroup-delconsumer"},
      {"XGROUP SETID x g 0", "x:xgroup-setid"},
      {"XGROUP DESTROY x g", "x:xgroup-destroy"},
      {"XDEL x 2", "x:xdel"},
      {"XSETID x 9", "x:xsetid"},
      {"DEL x none y", "x:del y:del"},
  });
}

TEST_CASE("new and keymiss events are published only if their flags are set", "[events]") {
  key_event_fixture{"Knm"}.check_events({{"SADD s a", "s:new"},
                                         {"SADD s b", ""},
                                         {"SUNIONSTORE s s", ""},
                                         {"RENAME s t", "t:new"},
                                         {"GET s", "s:keymiss"},
                                         {"SUNIONSTORE u s t", "s:keymiss u:new"},
                                         {"RENAME u t", "t:new"},
                                         {"OBJECT ENCODING s", ""},
                                         {"LPOP s", ""}});
}

TEST_CASE("active expiry publishes an event without any access to the key", "[events]") {
  key_event_fixture fixture{"Kxhg"};
  for (const auto* step : {"SET k v PX 1000", "HSET h f v", "HEXPIRE h 2 FIELDS 1 f"})
    fixture.client(step);
  fixture.read_events();
  fixture.server.advance(1001ms);
  CHECK(fixture.read_events() == "k:expired");
  fixture.server.advance(1s);
  CHECK(fixture.read_events() == "h:hexpired h:del");
}

TEST_CASE("a subscriber's own events follow its reply, on the configured channels", "[events]") {
  test_server server;
  auto client = server.connect();
  client("HELLO 3");
  client("SELECT 2");
  client("SUBSCRIBE __keyevent@2__:rpush");
  check_replies(client, {{"CONFIG SET notify-keyspace-events l", "OK"},
                         {"RPUSH k a", "1"},
                         {"CONFIG SET notify-keyspace-events mEl", "OK"},
                         {"RPUSH k b", "2"}});
  CHECK(client.read() == R"(>["message", "__keyevent@2__:rpush", "k"])");
  CHECK(client("CONFIG GET notify-keyspace-events") == R"({"notify-keyspace-events": "lEm"})");
  CHECK(client.call("CONFIG SET notify-keyspace-events Q").is_error());
}

} // namespace
} // namespace troupe::key_events_test
