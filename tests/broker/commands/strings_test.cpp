#include "support/script.hpp"
#include "support/test_server.hpp"

namespace troupe::strings_test {

namespace {

struct string_fixture {
  test_server server;
  test_client client = server.connect();
};

} // namespace

TEST_CASE_METHOD(string_fixture, "SET and its variants apply their options", "[string]") {
  check_replies(client, {{"SET k a XX", "nil"},
                         {"SET k a NX EX 10", "OK"},
                         {"SET k b NX GET", R"("a")"},
                         {"SET k c KEEPTTL GET", R"("a")"},
                         {"PTTL k", "10000"},
                         {"GETEX k PX 20", R"("c")"},
                         {"PTTL k", "20"},
                         {"GETSET k d", R"("c")"},
                         {"PTTL k", "-1"},
                         {"SET k e NX XX", "-ERR syntax error"},
                         {"SET k e EX 1 PX 1", "-ERR syntax error"},
                         {"SET k e EX 0", "-ERR invalid expire time in 'set' command"},
                         {"SETNX k e", "0"},
                         {"MSETNX new 1 k e", "0"},
                         {"MSET a 1 b", "-ERR wrong number of arguments for 'mset' command"},
                         {"GETDEL k", R"("d")"},
                         {"SET k f EXAT 1", "OK"},
                         {"RPUSH list item", "1"},
                         {"MGET k new list", "[nil, nil, nil]"}});
  CHECK_THAT(client("SET list v GET"), starts_with("-WRONGTYPE"));
  check_replies(client, {{"SETEX list 5 v", "OK"}, {"TYPE list", "string"}, {"TTL list", "5"}});
}

TEST_CASE_METHOD(string_fixture, "counters keep their expiry time and reject overflow",
                 "[string]") {
  check_replies(client, {{"SET n 9223372036854775806 EX 9", "OK"},
                         {"INCR n", "9223372036854775807"},
                         {"INCR n", "-ERR increment or decrement would overflow"},
                         {"DECRBY n -9223372036854775808", "-ERR decrement would overflow"},
                         {"DECRBY n 9223372036854775797", "10"},
                         {"INCRBYFLOAT n 0.1", R"("10.1")"},
                         {"DECR n", "-ERR value is not an integer or out of range"},
                         {"TTL n", "9"}});
}

TEST_CASE_METHOD(string_fixture, "parts of a string are read and written", "[string]") {
  check_replies(client, {{"SETRANGE k 2 ab", "4"},
                         {"APPEND k cd", "6"},
                         {"GET k", R"("\x00\x00abcd")"},
                         {"GETRANGE k -3 100", R"("bcd")"},
                         {"SUBSTR k 4 2", R"("")"},
                         {"SETRANGE k -1 x", "-ERR offset is out of range"},
                         {"SETRANGE k 536870912 x",
                          "-ERR string exceeds maximum allowed size (proto-max-bulk-len)"},
                         {"STRLEN k", "6"}});
}

TEST_CASE_METHOD(string_fixture, "a buffered reply is not affected by later writes", "[string]") {
  const std::size_t size = GENERATE(3999, 4001, 60'000, 70'000, 1 << 20, 6 << 20);
  CAPTURE(size);
  std::string value(size, 'v');
  std::vector<std::string> expected;
  std::string pipeline = test_command{"SET", "k", value}.encode() + "COPY k copy\r\n";
  const std::string original = value;
  for (std::size_t round = 0; round < 3; ++round) {
    pipeline += "GET k\r\nSETRANGE k " + std::to_string(round) + " X\r\nAPPEND k tail\r\n";
    expected.push_back(value);
    value.replace(round, 1, "X") += "tail";
  }
  client.send_raw(pipeline + "GETDEL k\r\nGET copy\r\n");
  CHECK(client.read_raw(9) == "+OK\r\n:1\r\n");
  for (const std::string& expected_value : expected) {
    CHECK((read_reply(client).text == expected_value));
    CHECK(client.read() == std::to_string(expected_value.size()));
    CHECK(client.read() == std::to_string(expected_value.size() + 4));
  }
  CHECK((read_reply(client).text == value));
  CHECK((read_reply(client).text == original));
}

TEST_CASE_METHOD(string_fixture, "growing a value does not corrupt the requests pipelined after it",
                 "[string]") {
  const std::string value(GENERATE(58'000, 200'000), 'v');
  const std::string tail(100, 't');
  client.send_raw(test_command{"SET", "k", value}.encode() +
                  test_command{"APPEND", "k", tail}.encode() + "ECHO intact\r\nGET k\r\n");
  CHECK(client.read() == "OK");
  CHECK(client.read() == std::to_string(value.size() + tail.size()));
  CHECK(client.read() == R"("intact")");
  CHECK((read_reply(client).text == value + tail));
}

TEST_CASE_METHOD(string_fixture, "IFEQ and DELIFEQ apply only if the current value matches",
                 "[string]") {
  check_replies(client, {{"SET lock b IFEQ a", "nil"},
                         {"DELIFEQ lock a", "0"},
                         {"SET lock a", "OK"},
                         {"SET lock c IFEQ b GET", R"("a")"},
                         {"SET lock b IFEQ a PX 30", "OK"},
                         {"PTTL lock", "30"},
                         {"SET lock c IFEQ b NX", "-ERR syntax error"},
                         {"DELIFEQ lock a", "0"},
                         {"DELIFEQ lock b", "1"},
                         {"RPUSH lock a", "1"}});
  CHECK(client({"SET", "none", "v", "IFEQ", ""}) == "nil");
  CHECK_THAT(client("SET lock b IFEQ a"), starts_with("-WRONGTYPE"));
  CHECK_THAT(client("DELIFEQ lock a"), starts_with("-WRONGTYPE"));
}

TEST_CASE_METHOD(string_fixture, "LCS finds the longest common subsequence, up to a size limit",
                 "[string]") {
  check_replies(
      client, {{"MSET a ohmytext b mynewtext", "OK"},
               {"LCS a b", R"("mytext")"},
               {"LCS a none LEN", "0"},
               {"LCS a b IDX MINMATCHLEN 3 WITHMATCHLEN",
                R"(["matches", [[[4, 7], [5, 8], 4]], "len", 6])"},
               {"SETRANGE a 11583 x", "11584"},
               {"LCS a a LEN", "11584"},
               {"APPEND a x", "11585"},
               {"LCS a a LEN",
                "-ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len"}});
}

} // namespace troupe::strings_test
