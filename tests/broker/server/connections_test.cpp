#include "support/catch.hpp"
#include "support/test_server.hpp"
#include "support/test_settings.hpp"

namespace troupe::connections_test {

namespace {

using namespace std::chrono_literals;

constexpr std::size_t megabyte = 1 << 20;

std::string repeat_text(const std::string& piece, std::size_t times) {
  std::string all;
  for (std::size_t i = 0; i < times; ++i)
    all += piece;
  return all;
}

/// Returns a numeric CLIENT LIST field of the server's first connection.
std::size_t get_first_client_field(test_client& observer, const std::string& field) {
  const std::string line = observer.call("CLIENT LIST ID 1").text;
  return std::stoull(line.substr(line.find(" " + field + "=") + field.size() + 2));
}

} // namespace

TEST_CASE("a malformed frame gets an error and closes that connection only", "[bad-input]") {
  const auto [frame, expected_error] = GENERATE(table<std::string, std::string>({
      {"*x\r\n", "invalid multibulk length"},
      {"*2147483648\r\n", "invalid multibulk length"},
      {"*" + std::string(40, '1'), "invalid multibulk length"},
      {"*1\r\n:1\r\n", "expected '$', got ':'"},
      {"*1\r\n$-1\r\n", "invalid bulk length"},
      {"*1\r\n$536870913\r\n", "invalid bulk length"},
      {"*1\r\n$1\r\nab\r\n", "a bulk string is longer than its declared length"},
      {"SET k \"open\r\n", "unbalanced quotes in request"},
      {std::string(65'536, 'a'), "too big inline request"},
      {"POST / HTTP/1.1\r\nHost: localhost\r\n\r\nDEL k\r\n", "this port speaks RESP, not HTTP"},
      {"GET /k HTTP/1.0\r\n\r\nDEL k\r\n", "this port speaks RESP, not HTTP"},
      {"PUT /k HTTP/1.1\r\n\r\nDEL k\r\n", "this port speaks RESP, not HTTP"},
  }));
  test_server server;
  auto other_client = server.connect();
  auto client = server.connect();
  client.send_raw("SET k v\r\n" + frame);
  CHECK(client.read_until_closed() == "+OK\r\n-ERR Protocol error: " + expected_error + "\r\n");
  CHECK(other_client("GET k") == R"("v")");
}

TEST_CASE("client arguments cannot inject frames into an error reply", "[bad-input]") {
  test_server server;
  auto client = server.connect();
  CHECK_THAT(client({"NO\r\n+OK", "a\r\n+OK"}), starts_with("-ERR unknown command"));
  CHECK(client("PING") == "PONG");
}

TEST_CASE("a declared length takes no memory until its bytes arrive", "[bad-input]") {
  test_server server;
  auto client = server.connect();
  auto observer = server.connect();
  const std::int64_t before = std::stoll(observer.get_info("used_memory"));
  const std::string start = "*2000000\r\n$536870912\r\n" + std::string(100'000, 'x');
  client.send_raw(start);
  wait_until("the bytes to be read",
             [&] { return get_first_client_field(observer, "qbuf") == start.size(); });
  CHECK(std::stoll(observer.get_info("used_memory")) - before < std::int64_t{2 * megabyte});
}

TEST_CASE("requests and transactions are limited by client-query-buffer-limit", "[bad-input]") {
  test_server server{{"client-query-buffer-limit", "1mb"}};
  auto client = server.connect();
  const std::string value(600'000, 'x');
  client("MULTI");
  CHECK(client({"SET", "a", value}) == "QUEUED");
  CHECK_THAT(client({"SET", "b", value}), contains("exceeds client-query-buffer-limit"));
  CHECK_THAT(client("EXEC"), starts_with("-EXECABORT"));
  client.send_raw(test_command{"MSET", "a", value, "b", value}.encode().substr(0, megabyte + 1));
  CHECK_THAT(client.read_until_closed(), contains("exceeds client-query-buffer-limit"));
  CHECK(server.connect()("DBSIZE") == "0");
}

TEST_CASE("buffers stay small before authentication", "[bad-input][auth]") {
  test_server server{{"requirepass", "secret"}};
  auto client = server.connect();
  SECTION("the argument count is limited") {
    client.send_raw("*11\r\n");
    CHECK_THAT(client.read_until_closed(), contains("unauthenticated multibulk length"));
  }
  SECTION("the argument length is limited") {
    client.send_raw("*1\r\n$16385\r\n");
    CHECK_THAT(client.read_until_closed(), contains("unauthenticated bulk length"));
  }
  SECTION("the limits do not apply to a request pipelined after AUTH") {
    client.send_raw("AUTH secret\r\n" +
                    test_command{"SET", "k", std::string(20'000, 'x')}.encode());
    CHECK(client.read_raw(10) == "+OK\r\n+OK\r\n");
  }
  SECTION("unread error replies do not accumulate") {
    auto observer = server.connect();
    observer("AUTH secret");
    const std::string requests = repeat_text(std::string(120, 'x') + "\r\n", 1000);
    wait_until("backpressure on the client", [&] {
      client.send_some(requests);
      return get_first_client_field(observer, "omem") >= 16'384;
    });
    for (int i = 0; i < 200; ++i) {
      client.send_some(requests);
      REQUIRE(get_first_client_field(observer, "tot-mem") < megabyte / 2);
      REQUIRE(get_first_client_field(observer, "qbuf") <= 192 * 1024);
    }
  }
}

TEST_CASE("a client that does not read gets backpressure, and loses no replies", "[bad-input]") {
  test_server server;
  auto client = server.connect();
  auto observer = server.connect();
  const std::string value(megabyte, 'v');
  client({"SET", "big", value});
  client.send_raw(repeat_text("GET big\r\nINCR done\r\n", 100));
  wait_until("unsent output",
             [&] { return get_first_client_field(observer, "omem") >= 8 * megabyte; });
  CHECK(get_first_client_field(observer, "omem") < 18 * megabyte);
  CHECK(observer.call("GET done").integer() < 100);
  for (int i = 1; i <= 100; ++i) {
    REQUIRE((read_reply(client).text == value));
    REQUIRE(client.read() == std::to_string(i));
  }
}

TEST_CASE("a huge pipeline may be written before any reply is read", "[connection]") {
  test_server server;
  auto client = server.connect();
  const std::string arg(1000, 'w');
  client.send_raw(repeat_text(test_command{"ECHO", arg}.encode(), 40'000));
  const std::string expected = repeat_text("$1000\r\n" + arg + "\r\n", 40'000);
  CHECK((client.read_raw(expected.size()) == expected));
}

TEST_CASE("requests sent a byte at a time are answered", "[connection]") {
  test_server server;
  auto client = server.connect();
  auto sync_client = server.connect();
  for (const char& byte : test_command{"SET", "k", "value"}.encode() + "GET k\r\n") {
    client.send_raw({&byte, 1});
    sync_client("PING");
  }
  CHECK(client.read() == "OK");
  CHECK(client.read() == R"("value")");
}

TEST_CASE("a client that half-closes its connection gets all its replies", "[connection]") {
  test_server server;
  auto client = server.connect();
  const std::string value(megabyte, 'v');
  client({"SET", "big", value});
  const auto* tail = GENERATE("", "*2\r\n$3\r\nDEL\r\n$3\r\nbig", "BLPOP absent 0\r\nDEL big\r\n");
  client.send_raw(repeat_text("GET big\r\n", 30) + repeat_text("PING\r\n", 3000) + tail);
  client.close_output();
  CHECK((client.read_until_closed() ==
         repeat_text("$1048576\r\n" + value + "\r\n", 30) + repeat_text("+PONG\r\n", 3000)));
  CHECK(server.connect()("EXISTS big") == "1");
  server.wait_until_blocked(0);
}

TEST_CASE("nothing runs after QUIT", "[connection]") {
  test_server server;
  auto client = server.connect();
  client.send_raw("QUIT\r\nSET k v\r\n");
  CHECK(client.read_until_closed() == "+OK\r\n");
  CHECK(server.connect()("DBSIZE") == "0");
}

TEST_CASE("connections beyond maxclients are rejected", "[connection]") {
  test_server server{{"maxclients", "1"}};
  auto client = server.connect();
  CHECK(server.connect().read_until_closed() == "-ERR max number of clients reached\r\n");
  CHECK(client.get_info("rejected_connections") == "1");
}

TEST_CASE("idle clients time out unless they are blocked or subscribed", "[connection]") {
  test_server server{{"timeout", "10"}};
  auto idle = server.connect();
  auto worker = server.connect();
  auto subscriber = server.connect();
  subscriber("SUBSCRIBE news");
  worker.send("BLPOP jobs 0");
  server.wait_until_blocked(1);
  server.advance(12s);
  CHECK(idle.was_closed());
  CHECK(server.connect().get_info("connected_clients") == "3");
}

} // namespace troupe::connections_test
