#include "broker/protocol/native_parser.hpp"
#include "broker/session/pending_requests.hpp"
#include "support/native_client.hpp"
#include "support/property.hpp"
#include "support/test_server.hpp"
#include "support/test_settings.hpp"

namespace troupe::native_protocol_test {

namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using msgpack_encoding::array;
using msgpack_encoding::bin;
using msgpack_encoding::request;
using msgpack_encoding::str;

struct native_protocol_fixture {
  test_server server;
  native_client client{server.port()};
  test_client other = server.connect();
};

/// Returns the arguments of each request in a stream that arrives `step` bytes at a time.
std::vector<std::vector<std::string>> parse_in_steps(std::string stream, std::size_t step) {
  native_parser parser;
  std::vector<std::vector<std::string>> requests;
  for (std::size_t begin = 0, end = 0; begin < stream.size();) {
    end = std::min(end + step, stream.size());
    std::vector<std::string_view> args;
    auto size = parser.parse(std::span{stream}.subspan(begin, end - begin), args, true);
    RC_ASSERT(size && (size.value() > 0 || end < stream.size()));
    if (size.value() > 0) {
      requests.emplace_back(args.begin(), args.end());
      requests.back().push_back(std::to_string(parser.request().id));
    }
    begin += size.value();
  }
  return requests;
}

} // namespace

TEST_CASE_METHOD(native_protocol_fixture, "results have native types", "[native]") {
  CHECK(client("SET k v") == "OK");
  CHECK(client("GET k") == R"("v")");
  CHECK(other("GET k") == R"("v")");
  CHECK(client("GET absent") == "nil");
  CHECK(client("DECRBY n 300") == "-300");
  CHECK(client("HSET h f 1") == "1");
  CHECK(client("HGETALL h") == R"({"f": "1"})");
  CHECK(client("ZADD z 2 a") == "1");
  CHECK(client("ZRANGE z 0 -1 WITHSCORES") == R"([["a", (double) 2]])");
  CHECK(client("TYPE z") == "zset");
  CHECK(client("XADD s 1-1 f v") == R"("1-1")");
  CHECK(client("XREAD STREAMS s 0") == R"({"s": [["1-1", ["f", "v"]]]})");
  CHECK(client("QUEUE.STATS q").contains("ready: 0"));
  CHECK(client("LPOP k") ==
        "-[WRONGTYPE, Operation against a key holding the wrong kind of value]");
  CHECK(client({"EVAL", "return {1, redis.error_reply('MINE no')}", "0"}) ==
        "[1, ext1 [MINE, no]]");
  CHECK(client({"EVAL", "return redis.error_reply('MINE no')", "0"}) == "-[MINE, no]");

  const std::string large(300'000, 'x');
  CHECK(client({"SET", "k", large}) == "OK");
  CHECK(client("GET k") == '"' + large + '"');
}

TEST_CASE_METHOD(native_protocol_fixture, "arguments may be str, bin, integers or floats",
                 "[native]") {
  client.send_raw(request(7, "RPUSH",
                          {str("k"), bin("\0\xff"s), "\x05", "\xff", "\xd1\x01\x00"s,
                           "\xcf\xff\xff\xff\xff\xff\xff\xff\xff", "\xca\x3f\xc0\0\0"s,
                           "\xcb\x40\x00\0\0\0\0\0\0"s}));
  CHECK(client.read_result(7) == "7");
  CHECK(other("LRANGE k 0 -1") ==
        R"(["\x00\xff", "5", "-1", "256", "18446744073709551615", "1.5", "2"])");

  for (const std::string& invalid_arg : {"\xc0"s, "\xc3"s, "\x81\x01\x02"s, array({"\x01"})}) {
    client.send_raw(request(8, "RPUSH", {str("k"), invalid_arg}));
    CHECK(client.read_result(8).starts_with("-[ERR, an argument must be a str, bin"));
  }
  CHECK(client("LLEN k") == "7");
}

TEST_CASE_METHOD(native_protocol_fixture, "an error that quotes a user's bytes is still UTF-8",
                 "[native]") {
  CHECK(client({"NOPE", "\xff\xc3\xa9"}) ==
        "-[ERR, unknown command 'NOPE', with args beginning with: '\xc3\xa9' ]");
}

TEST_CASE_METHOD(native_protocol_fixture, "a blocked request does not delay other requests",
                 "[native]") {
  const auto first = client.send("BLPOP a 0");
  const auto second = client.send("BLPOP a 0");
  const auto timed = client.send("JOB.TAKE BLOCK 50 QUEUES q");
  CHECK(client("SUBSCRIBE news sport") == "2");
  CHECK(client("PING") == "PONG");

  CHECK(other("PUBLISH news hello") == "1");
  CHECK(client.read() == R"([2, message, ["news", "hello"]])");
  CHECK(other("RPUSH a 1") == "1");
  CHECK(client.read_result(first) == R"(["a", "1"])");
  CHECK(client("RPUSH a 2") == "1");
  CHECK(client.read_result(second) == R"(["a", "2"])");
  server.advance(51ms);
  CHECK(client.read_result(timed) == "[]");
  CHECK(client("UNSUBSCRIBE") == "0");
  CHECK(client("PSUBSCRIBE n*") == "1");
  CHECK(client("PUBLISH news own") == "1");
  CHECK(client.read() == R"([2, pmessage, ["n*", "news", "own"]])");
}

TEST_CASE_METHOD(native_protocol_fixture,
                 "a blocked request keeps the database selected when it was sent", "[native]") {
  const auto waiting = client.send("BLMOVE from to LEFT LEFT 0");
  CHECK(client("SELECT 1") == "OK");
  CHECK(client("RPUSH from in-one") == "1");
  CHECK(other("RPUSH from in-zero") == "1");
  CHECK(client.read_result(waiting) == R"("in-zero")");
  CHECK(other("LLEN to") == "1");
}

TEST_CASE_METHOD(native_protocol_fixture, "every request gets exactly one reply", "[native]") {
  const auto waiting = client.send("BLPOP a 0");
  const std::string cancel = "CANCEL " + std::to_string(waiting);

  SECTION("a cancelled call gets an error and takes nothing") {
    CHECK(client(cancel) == "1");
    CHECK(client.read_result(waiting) == "-[ABORTED, the call was cancelled]");
    CHECK(other("RPUSH a x") == "1");
    CHECK(client("LLEN a") == "1");
  }
  SECTION("a cancel that loses the race still delivers the item") {
    server.wait_until_blocked(1);
    CHECK(other("RPUSH a x") == "1");
    const auto late = client.send(cancel);
    CHECK(client.read_result(waiting) == R"(["a", "x"])");
    CHECK(client.read_result(late) == "0");
  }
  SECTION("QUIT aborts the blocked requests") {
    CHECK(client("QUIT") == "OK");
    CHECK(client.read_result(waiting).starts_with("-[ABORTED"));
    CHECK(client.was_closed());
  }
  SECTION("CLIENT UNBLOCK completes blocked requests as if they timed out") {
    CHECK(other("CLIENT UNBLOCK " + client("CLIENT ID")) == "1");
    CHECK(client.read_result(waiting) == "nil");
  }
  SECTION("a closed connection takes nothing") {
    server.wait_until_blocked(1);
    client.close();
    CHECK(other("RPUSH a x") == "1");
    server.wait_until_blocked(0);
    CHECK(other("LLEN a") == "1");
  }
  CHECK(other("CANCEL 1").starts_with("-ERR CANCEL is for the native protocol"));
}

TEST_CASE_METHOD(native_protocol_fixture, "SAVE and MONITOR work natively", "[native]") {
  CHECK(client("SAVE") == "OK");
  CHECK(client("MONITOR") == "OK");
  CHECK(other("ECHO hi") == R"("hi")");
  const std::string line = client.read();
  CHECK(line.starts_with("[2, monitor, ["));
  CHECK(line.ends_with(R"("ECHO" "hi"]])"));
}

TEST_CASE_METHOD(native_protocol_fixture, "a transaction is one request", "[native]") {
  const auto run_transaction = [&](const std::vector<test_command>& commands) {
    return client.read_result(client.send_transaction(commands));
  };
  CHECK(run_transaction({"SET k a", "INCR k", "BLPOP none 0", "GET k"}) ==
        R"([OK, ext1 [ERR, value is not an integer or out of range], nil, "a"])");
  CHECK(run_transaction({}) == "[]");
  CHECK(run_transaction({"SET k b", "GET"}) ==
        "-[EXECABORT, Transaction discarded because of: ERR wrong number of arguments for 'get' "
        "command]");
  CHECK(run_transaction({"SET k b", "EXEC"}).starts_with("-[EXECABORT"));
  CHECK(client("MULTI").starts_with("-[ERR, MULTI would affect every caller"));
  CHECK(client("CLIENT REPLY OFF").starts_with("-[ERR, CLIENT REPLY would affect"));
  CHECK(client("GET k") == R"("a")");

  CHECK(client("WATCH k") == "OK");
  CHECK(other("SET k c") == "OK");
  CHECK(run_transaction({"SET k d"}) == "nil");
  CHECK(run_transaction({"GET k"}) == R"(["c"])");
}

TEST_CASE_METHOD(native_protocol_fixture, "the number of blocked requests is limited",
                 "[native][limit]") {
  for (std::size_t i = 0; i < pending_requests::max_calls; ++i)
    client.send("BLPOP a 0");
  CHECK(client("BLPOP a 0") == "-[ERR, this connection already has 10000 waiting calls]");
  CHECK(client("RPUSH a x") == "1");
  CHECK(client.read_result(1) == R"(["a", "x"])");
}

TEST_CASE("a malformed frame gets an error and closes the connection", "[native][limit]") {
  const auto [frame, expected_error] = GENERATE(table<std::string, std::string>({
      {array({"\x01", "\x01", str("PING"), "\x90"}), "a request is [0, id, command, arguments]"},
      {array({"\x02", str("PING"), "\x90"}), "a request is [0, id, command, arguments]"},
      {array({"\0"s, "\xff", str("PING"), "\x90"}), "a request is [0, id, command, arguments]"},
      {array({"\0"s, "\x01", str("PING"), "\xc0"}), "a request is [0, id, command, arguments]"},
      {"\x07", "a request is [0, id, command, arguments]"},
      {request(1, "ECHO", {"\xc1"}), "the bytes are not MessagePack"},
      {request(1, "ECHO", {std::string(100, '\x91')}), "a request is nested too deeply"},
      {request(1, "ECHO", {"\xdd\xff\xff\xff\xff"}), "a request has too many elements"},
      {request(1, "ECHO", {"\xc6\x20\0\0\x01"s + std::string(65'536, 'x')}),
       "an argument exceeds 512 MB"},
  }));
  const test_server server;
  native_client client{server.port()};
  const auto before = client.send("PING");
  client.send_raw(frame);
  CHECK(client.read_result(before) == "PONG");
  CHECK(client.read() == "[2, error, [ERR, Protocol error: " + expected_error + "]]");
  CHECK(client.was_closed());
}

TEST_CASE_METHOD(native_protocol_fixture, "a declared length allocates nothing",
                 "[native][limit]") {
  const auto before = std::stoll(other.get_info("used_memory"));
  client.send_raw(request(1, "SET", {str("k"), "\xc6\x1f\xff\xff\xffstart"}));
  wait_until("the bytes to arrive", [&] { return other("CLIENT LIST").contains("qbuf=24 "); });
  CHECK(std::stoll(other.get_info("used_memory")) - before < 1'000'000);
}

TEST_CASE("a native connection must authenticate, and request size is limited until it does",
          "[native]") {
  const test_server server{{"requirepass", "secret"}};
  native_client client{server.port()};
  CHECK(client("GET k") == "-[NOAUTH, Authentication required.]");
  SECTION("after authentication") {
    client.send("AUTH secret");
    client.send({"SET", "k", std::string(100'000, 'x')});
    CHECK(client.read_result(2) == "OK");
    CHECK(client.read_result(3) == "OK");
  }
  SECTION("before authentication") {
    client.send_raw(request(2, "SET", {"\xc6\x01\0\0\0"s + std::string(70'000, 'x')}));
    CHECK(client.read().contains("before authentication exceeds"));
  }
}

TEST_CASE("the limit before authentication holds for a request that arrives whole", "[native]") {
  const auto parses = [](std::size_t size) {
    std::string frame = request(1, "AUTH", {"\xc6\0\0\xff\0"s + std::string(0xff00, 'x'), ""});
    frame += "\xc4"s + static_cast<char>(size - frame.size() - 2);
    frame.resize(size, 'x');
    std::vector<std::string_view> args;
    auto parsed = native_parser{}.parse(frame, args, false);
    return parsed && parsed.value() == size;
  };
  CHECK(parses(65'536));
  CHECK_FALSE(parses(65'537));
}

TEST_CASE("an EXEC with plain arguments parses the same whole and fragmented", "[native]") {
  const std::string frame = request(1, "EXEC", {str("SET"), "\x01"});
  CHECK(parse_in_steps(frame, 1) == parse_in_steps(frame, frame.size()));
}

TEST_CASE("native request parsing is independent of fragmentation", "[native]") {
  check_property(
      [](const std::vector<std::vector<std::string>>& argument_lists) {
        std::string stream;
        std::vector<std::vector<std::string>> expected;
        for (const auto& texts : argument_lists) {
          const auto id = *rc::gen::arbitrary<std::uint32_t>();
          std::vector<std::string> encoded;
          auto& args = expected.emplace_back(1, "CMD");
          for (const std::string& text : texts) {
            const auto encoding = *rc::gen::inRange(0, 3);
            encoded.push_back(encoding == 0   ? str(text)
                              : encoding == 1 ? bin(text)
                                              : "\xcd\x01\x01");
            args.push_back(encoding < 2 ? text : "257");
          }
          args.push_back(std::to_string(id));
          stream += request(id, "CMD", encoded);
        }
        RC_ASSERT(parse_in_steps(stream, stream.size()) == expected);
        RC_ASSERT(parse_in_steps(stream, *rc::gen::inRange<std::size_t>(1, 9)) == expected);
      },
      {.runs = 40, .max_size = 30});
}

} // namespace troupe::native_protocol_test
