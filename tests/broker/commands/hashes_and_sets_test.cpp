#include "broker/commands/sampling.hpp"
#include "support/catch.hpp"
#include "support/test_server.hpp"

#include <set>

namespace troupe::hashes_and_sets_test {
namespace {

using string_list = std::vector<std::string>;

/// A server that stores small hashes and sets packed if `use_packed_encoding`, else as hash tables.
struct field_server : test_server {
  explicit field_server(bool use_packed_encoding = true)
      : test_server{{"hash-max-listpack-entries", use_packed_encoding ? "512" : "0"},
                    {"set-max-listpack-entries", use_packed_encoding ? "128" : "0"},
                    {"set-max-intset-entries", use_packed_encoding ? "512" : "0"}} {}

  /// Returns the items of the reply to `command`, sorted and concatenated.
  std::string get_sorted_reply(const test_command& command) {
    string_list items = client.call(command).get_texts();
    std::ranges::sort(items);
    std::string joined;
    for (const std::string& item : items)
      joined += item;
    return joined;
  }

  std::size_t count_distinct_items(const test_command& command) {
    const string_list items = client.call(command).get_texts();
    return std::set(items.begin(), items.end()).size();
  }

  /// Adds the integers in [`first`, `end`) to the set `name`.
  void add_numbers(const std::string& name, int first, int end) {
    string_list args{"SADD", name};
    for (int number = first; number < end; ++number)
      args.push_back(std::to_string(number));
    REQUIRE(client.call(args).integer() == end - first);
  }

  test_client client = connect();
};

TEST_CASE("hashes behave the same in every encoding", "[hash]") {
  field_server server{GENERATE(true, false)};
  test_client& client = server.client;
  CHECK(client("HSET k a 1 b 2 a 3") == "2");
  CHECK(client("HMSET k c xyz") == "OK");
  CHECK(client("HSETNX k a 9") == "0");
  CHECK(client("HSETNX k d 4") == "1");
  CHECK(client("HMGET k a none d") == R"(["3", nil, "4"])");
  CHECK(client("HSTRLEN k c") == "3");
  CHECK(client("HEXISTS k none") == "0");
  CHECK(client("HLEN k") == "4");
  CHECK(server.get_sorted_reply("HKEYS k") == "abcd");
  CHECK(server.get_sorted_reply("HVALS k") == "234xyz");
  CHECK(client("HINCRBY k a -5") == "-2");
  CHECK(client("HINCRBYFLOAT k e 0.25") == R"("0.25")");

  CHECK(client("HINCRBY k c 1") == "-ERR hash value is not an integer");
  CHECK(client("HINCRBYFLOAT k c 1") == "-ERR hash value is not a float");
  CHECK(client("HINCRBYFLOAT k a inf") == "-ERR value is NaN or Infinity");
  CHECK_THAT(client("HINCRBY k b 9223372036854775807"), contains("would overflow"));
  CHECK_THAT(client("HSET k a 1 b"), contains("wrong number of arguments for 'hset'"));
  CHECK_THAT(client("SADD k a"), starts_with("-WRONGTYPE"));
  CHECK(server.get_sorted_reply("HGETALL k") == "-20.2524abcdexyz");

  CHECK(client("HDEL k a b c d e none") == "5");
  CHECK(client("EXISTS k") == "0");
}

TEST_CASE("sets behave the same in every encoding", "[set]") {
  field_server server{GENERATE(true, false)};
  test_client& client = server.client;
  CHECK(client("SADD k 1 2 2 3") == "3");
  CHECK(client("SMISMEMBER k 1 01 x") == "[1, 0, 0]");
  CHECK(client("SMOVE k other 9") == "0");
  CHECK(client("SMOVE k k 1") == "1");
  CHECK(client("SMOVE k other 1") == "1");
  CHECK(client("SADD k x") == "1");
  CHECK(client("SISMEMBER k 2") == "1");
  CHECK(server.get_sorted_reply("SMEMBERS k") == "23x");
  client("SET text v");
  CHECK_THAT(client("SMOVE k text 2"), starts_with("-WRONGTYPE"));
  CHECK(client("SCARD k") == "3");
  CHECK(client("SREM k 2 3 x y") == "3");
  CHECK(client("SPOP other") == R"("1")");
  CHECK(client("SPOP other") == "nil");
  CHECK(client("EXISTS k other") == "0");
}

TEST_CASE("small hashes keep their order, and small sets of integers are sorted", "[hash][set]") {
  field_server server;
  test_client& client = server.client;
  client("HSET h z 1 a 2 m 3 z longer");
  client("SADD s 70000 -3 10 9");
  client("SADD t 11");
  CHECK(client("HRANDFIELD h 5") == R"(["z", "a", "m"])");
  CHECK(client("SUNION t s") == R"(["-3", "9", "10", "11", "70000"])");
  client("HELLO 3");
  CHECK(client("HGETALL h") == R"({"z": "longer", "a": "2", "m": "3"})");
  CHECK(client("SMEMBERS s") == R"(~["-3", "9", "10", "70000"])");
  client("HDEL h z m");
  CHECK(client("HRANDFIELD h -2 WITHVALUES") == R"([["a", "2"], ["a", "2"]])");
}

TEST_CASE("set operations work when the destination is also a source", "[set]") {
  field_server server{GENERATE(true, false)};
  test_client& client = server.client;
  server.add_numbers("a", 0, 8);
  client("SADD b 6 7 x");
  CHECK(server.get_sorted_reply("SINTER a b") == "67");
  CHECK(server.get_sorted_reply("SUNION a none b") == "01234567x");
  CHECK(server.get_sorted_reply("SDIFF a b none") == "012345");
  CHECK(server.get_sorted_reply("SDIFF b a") == "x");
  CHECK(client("SINTER a none") == "[]");
  client("SET text v EX 100");
  CHECK_THAT(client("SINTER none text"), starts_with("-WRONGTYPE"));
  CHECK(client("SUNIONSTORE text a b") == "9");
  CHECK(client("TTL text") == "-1");
  CHECK(client("SINTERSTORE b a b") == "2");
  CHECK(server.get_sorted_reply("SMEMBERS b") == "67");
  CHECK(client("SDIFFSTORE b b a") == "0");
  CHECK(client("EXISTS b") == "0");

  server.add_numbers("c", 0, 3000);
  server.add_numbers("d", 1000, 5000);
  CHECK(client("SINTERCARD 2 c d") == "2000");
  CHECK(client("SINTERCARD 2 c d LIMIT 70") == "70");
  CHECK(client("SINTERCARD 3 c d") == "-ERR Number of keys can't be greater than number of args");
  CHECK(client("SINTERCARD 1 c LIMIT -1") == "-ERR LIMIT can't be negative");
}

TEST_CASE(
    "a positive count samples without replacement, and a negative one can return every member",
    "[set]") {
  field_server server{GENERATE(true, false)};
  server.add_numbers("k", 0, 100);
  for (const std::size_t count : {0, 1, 24, 90, 100})
    CHECK(server.count_distinct_items("SRANDMEMBER k " + std::to_string(count)) == count);
  CHECK(server.client.call("SRANDMEMBER k 500").items.size() == 100);
  CHECK(server.client.call("SRANDMEMBER k -500").items.size() == 500);
  CHECK(server.count_distinct_items("SRANDMEMBER k -5000") == 100);
  CHECK(server.client("SRANDMEMBER none -5") == "[]");
  CHECK(server.count_distinct_items("SPOP k 60") == 60);
  CHECK(server.count_distinct_items("SPOP k 60") == 40);
  CHECK(server.client("EXISTS k") == "0");
}

TEST_CASE("the reply to a negative count is bounded in items and bytes", "[hash]") {
  field_server server;
  server.client({"HSET", "k", "f", std::string(max_repeated_bytes / 64, 'v')});
  CHECK_THAT(server.client("HRANDFIELD k " + std::to_string(-max_repeated_items - 1)),
             contains("count -1000001 exceeds the limit of 1000000 items"));
  CHECK_THAT(server.client("HRANDFIELD k -64 WITHVALUES"),
             contains("count -64 exceeds the limit of 256 MB"));
  CHECK(server.client("HRANDFIELD k -2") == R"(["f", "f"])");
}

TEST_CASE("a scan finds every member that matches", "[hash][set]") {
  field_server server{GENERATE(true, false)};
  server.add_numbers("k", 0, 500);
  std::set<std::string> seen;
  std::string cursor = "0";
  do {
    const test_reply page = server.client.call({"SSCAN", "k", cursor, "MATCH", "*7"});
    cursor = page.items[0].text;
    for (const std::string& member : page.items[1].get_texts())
      seen.insert(member);
  } while (cursor != "0");
  CHECK(seen.size() == 50);

  server.client("HSET h a 1 b 2");
  CHECK(server.client("HSCAN h 0 MATCH a") == R"(["0", ["a", "1"]])");
  CHECK(server.client("HSCAN h 0 MATCH b NOVALUES") == R"(["0", ["b"]])");
  CHECK(server.client("HSCAN none 0") == R"(["0", []])");
  CHECK(server.client("HSCAN h x") == "-ERR invalid cursor");
}

} // namespace
} // namespace troupe::hashes_and_sets_test
