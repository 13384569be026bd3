#include "support/script.hpp"
#include "support/test_server.hpp"
#include "support/test_settings.hpp"

#include <random>

namespace troupe::hyperloglog_test {

namespace {

using namespace std::string_literals;

struct hyperloglog_fixture {
  void add_numbers(std::string_view key, int first, int count) {
    test_command add{"PFADD", key};
    for (int number = first; number < first + count; ++number)
      add.args.push_back(std::to_string(number));
    client(add);
  }

  test_server server;
  test_client client = server.connect();
};

} // namespace

TEST_CASE_METHOD(hyperloglog_fixture, "a HyperLogLog counts within 3% in at most 12 KB",
                 "[hyperloglog]") {
  check_replies(
      client, {{"PFADD small", "1"},
               {"PFADD small a b c", "1"},
               {"PFADD small a", "0"},
               {"PFCOUNT small", "3"},
               {"PFCOUNT small none", "3"},
               {"EXPIRE small 50", "1"},
               {"SET text v", "OK"},
               {"PFMERGE small text", "-WRONGTYPE Key is not a valid HyperLogLog string value."}});
  add_numbers("low", 0, 30'000);
  add_numbers("high", 20'000, 30'000);
  check_replies(client,
                {{"PFMERGE small low high", "OK"}, {"STRLEN small", "12304"}, {"TTL small", "50"}});
  CHECK(std::abs(client.call("PFCOUNT low high").integer() - 50'000) < 1500);
  CHECK(client("PFCOUNT small") == client("PFCOUNT small low high"));
}

TEST_CASE_METHOD(hyperloglog_fixture, "a HyperLogLog converts to dense at hll-sparse-max-bytes",
                 "[hyperloglog]") {
  add_numbers("k", 0, 100);
  CHECK(client.call("STRLEN k").integer() < 400);
  client("CONFIG SET hll-sparse-max-bytes 200");
  add_numbers("k", 100, 10);
  check_replies(client, {{"STRLEN k", "12304"}, {"PFCOUNT k", "110"}});
}

TEST_CASE_METHOD(hyperloglog_fixture, "a corrupt HyperLogLog is rejected and left unchanged",
                 "[hyperloglog]") {
  const std::string header = "HYLL\1\0\0\0\0\0\0\0\0\0\0\x80"s;
  for (const std::string& runs : {""s, "\x7f"s, "\x7f\xfe"s, "\x7f\xff\x80"s, "\x7f\xfe\x83"s,
                                  std::string(300'000, '\x7f')}) {
    client({"SET", "k", header + runs});
    for (const char* command : {"PFCOUNT k", "PFCOUNT k k", "PFMERGE new k", "PFADD k a b"})
      CHECK(client(command) == "-INVALIDOBJ Corrupted HLL object detected");
    CHECK(client.call("GET k").text == header + runs);
  }
  std::mt19937_64 random{get_test_seed()};
  for (int round = 0; round < 300; ++round) {
    client("DEL k");
    add_numbers("k", round, round);
    client({"SETRANGE", "k", std::to_string(random() % (18 + 2 * round)),
            std::string(1 + random() % 4, static_cast<char>(random()))});
    for (const char* command : {"PFADD k a", "PFCOUNT k", "PFMERGE k"})
      CHECK_FALSE(client(command).starts_with("-CRASHED"));
  }
}

} // namespace troupe::hyperloglog_test
