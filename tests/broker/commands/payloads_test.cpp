#include "store/rdb/packed_list.hpp"
#include "support/catch.hpp"
#include "support/sample_data.hpp"
#include "support/test_server.hpp"

#include <boost/crc.hpp>

#include <random>

namespace troupe::payloads_test {
namespace {

using namespace std::literals;

/// Appends `version` and a checksum, computed independently of the server's CRC implementation.
std::string make_payload(std::string body, char version = 12) {
  body += {version, '\0'};
  boost::crc_optimal<64, 0xad93d23594c935a9, 0, 0, true, true> crc;
  crc.process_bytes(body.data(), body.size());
  const std::uint64_t checksum = crc.checksum();
  return body.append(reinterpret_cast<const char*>(&checksum), sizeof(checksum));
}

/// Returns a stream with one node of two entries, whose ids are 5-0 and `5 + id_delta`-0.
std::string make_stream_body(std::int64_t id_delta, const std::string& trailer) {
  rdb::listpack_writer items{rdb::version::redis_5};
  for (const std::int64_t number :
       {2L, 0L, 1L, 7L, 0L, 2L, 0L, 0L, 8L, 4L, 2L, id_delta, 0L, 9L, 4L})
    items.add(number);
  const std::string node{items.finish()};
  return "\x0f\x01\x10\0\0\0\0\0\0\0\x05\0\0\0\0\0\0\0\0"s + static_cast<char>(node.size()) + node +
         trailer;
}

TEST_CASE("RESTORE recreates an equal key from a DUMP payload", "[dump]") {
  test_server source;
  test_server target{{"appendonly", "yes"}, {"appendfsync", "no"}};
  auto source_client = source.connect();
  auto target_client = target.connect();
  run_fixture(source_client, "commands.txt");
  run_fixture(source_client, "field-expiry.txt");
  target_client("SELECT 3");
  target_client("SET elsewhere 1");
  target_client("SELECT 0");
  for (const std::string& name : source_client.call("KEYS *").get_texts()) {
    const std::string expiry =
        std::to_string(std::max(source_client.call({"PEXPIRETIME", name}).integer(), 0L));
    target_client({"HSET", name, "old", "value"});
    CHECK(target_client({"RESTORE", name, expiry, source_client.call({"DUMP", name}).text, "ABSTTL",
                         "REPLACE"}) == "OK");
  }
  target.restart();
  CHECK(find_first_difference(source.connect(), target.connect()) == "");
  CHECK(target.connect()("XINFO STREAM stream FULL") == source_client("XINFO STREAM stream FULL"));
}

TEST_CASE("RESTORE applies its options", "[dump]") {
  test_server server;
  auto client = server.connect();
  client("SET k v");
  const std::string payload = client.call("DUMP k").text;
  CHECK(payload == make_payload("\0\x01v"s, 9));
  CHECK(client("DUMP absent") == "nil");
  CHECK(client({"RESTORE", "k", "0", payload}) == "-BUSYKEY Target key name already exists.");
  CHECK(client({"RESTORE", "n", "-1", payload}) == "-ERR Invalid TTL value, must be >= 0");
  CHECK_THAT(client({"RESTORE", "n", "9223372036854775807", payload}), contains("invalid expire"));
  CHECK(client({"RESTORE", "n", "0", payload, "FREQ", "1", "IDLETIME", "1"}) ==
        "-ERR syntax error");
  CHECK_THAT(client({"RESTORE", "n", "0", payload, "FREQ", "256"}), contains("Invalid FREQ"));

  CHECK(client({"RESTORE", "n", "5000", payload, "IDLETIME", "100"}) == "OK");
  CHECK(client("OBJECT IDLETIME n") == "100");
  CHECK(client("PTTL n") == "5000");
  client("CONFIG SET maxmemory-policy allkeys-lfu");
  CHECK(client({"RESTORE", "n", "0", payload, "REPLACE", "FREQ", "77"}) == "OK");
  CHECK(client("OBJECT FREQ n") == "77");

  SECTION("it publishes restore, or del if the expiry time is in the past") {
    client("CONFIG SET notify-keyspace-events Kg");
    auto subscriber = server.connect();
    subscriber("SUBSCRIBE __keyspace@0__:k");
    client({"RESTORE", "k", "0", payload, "REPLACE"});
    CHECK(client({"RESTORE", "k", "1", payload, "REPLACE", "ABSTTL"}) == "OK");
    CHECK(client("EXISTS k") == "0");
    CHECK_THAT(subscriber.read(), contains(R"("restore")"));
    CHECK_THAT(subscriber.read(), contains(R"("del")"));
  }
  SECTION("it rejects job queue keys") {
    client("JOB.ADD mail hello");
    CHECK_THAT(client("DUMP mail"), starts_with("-WRONGTYPE A job queue"));
    CHECK_THAT(client({"RESTORE", "mail", "0", payload, "REPLACE"}), starts_with("-WRONGTYPE"));
  }
}

TEST_CASE("a corrupt payload returns a specific error and changes nothing", "[dump]") {
  test_server server;
  auto client = server.connect();
  const std::string id = "\0\0\0\0\0\0\0\x05\0\0\0\0\0\0\0\0"s;
  const std::string time(8, '\0');
  const std::string group = "\x02\x06\0\x01\x01g\0\0\x01"s + id + time + "\x01";
  const std::string consumer = "\x01"s + "c" + time + "\x01" + id;
  REQUIRE(client({"RESTORE", "k", "0",
                  make_payload(make_stream_body(1, group + "\x01" + consumer))}) == "OK");
  const std::string before = client("XINFO STREAM k FULL");

  const std::pair<std::string, const char*> cases[] = {
      {"", "version or checksum are wrong"},
      {make_payload("\0\x01v"s).replace(2, 1, "w"), "version or checksum are wrong"},
      {make_payload("\0\x01v"s, 40), "version or checksum are wrong"},
      {make_payload(""), "cut short"},
      {make_payload("\0\x01vw"s), "more bytes follow"},
      {make_payload("\0\x81\xff\xff\xff\xff\xff\xff\xff\xff"s), "cut short"},
      {make_payload("\x01\x81\x7f\xff\xff\xff\xff\xff\xff\xff\x01x"), "cut short"},
      {make_payload("\0\xc3\x02\x80\x10\0\0\0\0x"s), "impossible length"},
      {make_payload("\0\xc3\x02\x09\xe0\xff"s), "does not decompress"},
      {make_payload("\x01\0"s), "a collection is empty"},
      {make_payload("\x02\x02\x01"s + "1\xc0\x01"), "appears twice"},
      {make_payload("\x04\x02\x01k\x01v\x01k\x01w"), "appears twice"},
      {make_payload("\x03\x02\x01m\xfe\x01m\xff"), "appears twice"},
      {make_payload("\x05\x01\x01m\0\0\0\0\0\0\xf8\x7f"s), "not a number"},
      {make_payload("\x10\x09\x09\0\0\0\x01\0\x07\x01\xff"s), "a field has no value"},
      {make_payload("\x14\x09\x09\0\0\0\x02\0\x07\x01\xff"s), "wrong count"},
      {make_payload("\x07\x81\x45\xe2\x52\x38\xdf\x91\x2c\x03"), "module type ReJSON-RL"},
      {make_payload(make_stream_body(0, "\x02\x06\0\0"s)), "ids do not rise"},
      {make_payload(make_stream_body(1, "\x03\x06\0\0"s)), "wrong length"},
      {make_payload(make_stream_body(1, "\x02\x05\0\0"s)), "beyond its last id"},
      {make_payload(make_stream_body(1, group + '\0')), "has no consumer"},
      {make_payload(make_stream_body(1, group + "\x02" + consumer + consumer)), "appears twice"},
  };
  for (const auto& [payload, expected_message] : cases)
    CHECK_THAT(client({"RESTORE", "k", "0", payload, "REPLACE"}), contains(expected_message));
  CHECK(client("XINFO STREAM k FULL") == before);
}

TEST_CASE("a payload that expands beyond maxmemory is rejected", "[dump]") {
  test_server server;
  auto client = server.connect();
  client("SETRANGE k 20000000 x");
  const std::string payload = client.call("DUMP k").text;
  REQUIRE(payload.size() < 300'000);
  client("DEL k");
  client("CONFIG SET maxmemory 10mb");
  wait_until("memory to be freed", [&] { return client("SET small 1") == "OK"; });
  CHECK_THAT(client({"RESTORE", "k", "0", payload}), starts_with("-OOM"));
  CHECK(client("EXISTS k") == "0");
}

TEST_CASE("a mutated payload produces an error or a valid value", "[dump]") {
  test_server server;
  auto client = server.connect();
  run_fixture(client, "commands.txt");
  run_fixture(client, "field-expiry.txt");
  std::mt19937_64 random{get_test_seed()};
  int accepted = 0;
  for (const char* name : {"list", "set", "hash", "big-hash", "zset", "stream", "drained"}) {
    const std::string original = client.call({"DUMP", name}).text;
    for (int round = 0; round < 300; ++round) {
      std::string body = original.substr(0, original.size() - 10);
      body[random() % body.size()] += static_cast<char>(round % 2 == 0 ? random() : 1);
      INFO("seed " << get_test_seed() << ": " << quote_bytes(body));
      const std::string reply = client({"RESTORE", "mutant", "0", make_payload(body), "REPLACE"});
      if (reply != "OK" || client("EXISTS mutant") == "0") {
        CHECK_THAT(reply, starts_with("-ERR Bad data format") || starts_with("OK"));
        continue;
      }
      ++accepted;
      CHECK(client({"RESTORE", "copy", "0", client.call("DUMP mutant").text, "REPLACE"}) == "OK");
      CHECK(describe_key(client, "copy") == describe_key(client, "mutant"));
    }
  }
  CHECK(accepted > 100);
}

} // namespace
} // namespace troupe::payloads_test
