#include "support/script.hpp"
#include "support/test_server.hpp"
#include "support/test_settings.hpp"

namespace troupe::pubsub_test {

namespace {

using namespace std::chrono_literals;

struct pubsub_fixture {
  test_server server{{"loglevel", "nothing"}};
  test_client publisher = server.connect();
  test_client subscriber = server.connect();
};

} // namespace

TEST_CASE_METHOD(pubsub_fixture, "a message reaches its channel and the patterns that match",
                 "[pubsub]") {
  check_replies(subscriber, {{"SUBSCRIBE a.b", R"(["subscribe", "a.b", 1])"},
                             {"SUBSCRIBE a.b", R"(["subscribe", "a.b", 1])"},
                             {"PSUBSCRIBE a.*", R"(["psubscribe", "a.*", 2])"},
                             {"SSUBSCRIBE a.b", R"(["ssubscribe", "a.b", 1])"},
                             {"PING", R"(["pong", ""])"}});
  CHECK_THAT(subscriber("GET k"), starts_with("-ERR Can't execute 'get'"));
  check_replies(publisher, {{"PUBLISH a.b one", "2"},
                            {"PUBLISH b.a undelivered", "0"},
                            {"SPUBLISH a.b two", "1"},
                            {"PUBSUB CHANNELS a*", R"(["a.b"])"},
                            {"PUBSUB NUMSUB a.b c", R"(["a.b", 1, "c", 0])"},
                            {"PUBSUB SHARDNUMSUB a.b", R"(["a.b", 1])"},
                            {"PUBSUB NUMPAT", "1"}});
  CHECK(subscriber.read() == R"(["message", "a.b", "one"])");
  CHECK(subscriber.read() == R"(["pmessage", "a.*", "a.b", "one"])");
  CHECK(subscriber.read() == R"(["smessage", "a.b", "two"])");
  check_replies(subscriber, {{"PUNSUBSCRIBE", R"(["punsubscribe", "a.*", 1])"},
                             {"UNSUBSCRIBE a.b", R"(["unsubscribe", "a.b", 0])"},
                             {"UNSUBSCRIBE", R"(["unsubscribe", nil, 0])"},
                             {"SUNSUBSCRIBE", R"(["sunsubscribe", "a.b", 0])"},
                             {"PUBLISH a.b undelivered", "0"}});
}

TEST_CASE_METHOD(pubsub_fixture, "each subscriber gets a message in its own protocol", "[pubsub]") {
  const std::string payload(GENERATE(0, 8191, 8192, 300'000), 'p');
  auto former_subscriber = server.connect();
  former_subscriber("SUBSCRIBE news");
  subscriber("SUBSCRIBE news");
  publisher("HELLO 3");
  publisher("SUBSCRIBE news");
  former_subscriber("RESET");
  publisher("MULTI");
  publisher({"PUBLISH", "news", payload});
  publisher("PING");
  CHECK(publisher("EXEC") == "[2, PONG]");
  const std::string message = R"(["message", "news", ")" + payload + R"("])";
  CHECK((publisher.read() == ">" + message));
  CHECK((subscriber.read() == message));
}

TEST_CASE_METHOD(pubsub_fixture, "a disconnected subscriber's subscriptions are removed",
                 "[pubsub]") {
  subscriber("SUBSCRIBE news");
  subscriber("PSUBSCRIBE n*");
  subscriber.close();
  wait_until("no listeners", [&] { return publisher("PUBLISH news hi") == "0"; });
  CHECK(publisher("ACTOR LIST") == "[]");
}

TEST_CASE_METHOD(pubsub_fixture,
                 "a slow subscriber is disconnected and does not delay other subscribers",
                 "[pubsub]") {
  publisher({"CONFIG", "SET", "client-output-buffer-limit", "pubsub 1mb 0 0"});
  auto slow_subscriber = server.connect();
  slow_subscriber("SUBSCRIBE news");
  subscriber("SUBSCRIBE news");
  const std::string payload(GENERATE(8000, 100'000), 'p');
  std::string receiver_count = "2";
  for (std::size_t sent = 0; receiver_count == "2" && sent < (64 << 20); sent += payload.size()) {
    receiver_count = publisher({"PUBLISH", "news", payload});
    REQUIRE((read_reply(subscriber).items.at(2).text == payload));
  }
  REQUIRE(receiver_count == "1");
  CHECK(publisher.get_info("client_output_buffer_limit_disconnections") == "1");
  CHECK_THAT(slow_subscriber.read_until_closed().substr(0, 17), contains("message"));
}

TEST_CASE_METHOD(pubsub_fixture, "the soft limit disconnects only subscribers that stay above it",
                 "[pubsub]") {
  publisher({"CONFIG", "SET", "client-output-buffer-limit", "pubsub 0 1mb 10"});
  subscriber("SUBSCRIBE news");
  const std::string payload(16 << 20, 'p');
  publisher({"PUBLISH", "news", payload});
  const bool catches_up = GENERATE(true, false);
  if (catches_up) {
    read_reply(subscriber);
    subscriber("PING");
  }
  server.advance(11s);
  publisher({"PUBLISH", "news", payload});
  CHECK(publisher.get_info("pubsub_clients") == (catches_up ? "1" : "0"));
}

} // namespace troupe::pubsub_test
