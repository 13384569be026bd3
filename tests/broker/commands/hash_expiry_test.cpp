#include "support/script.hpp"
#include "support/test_server.hpp"

namespace troupe::hash_expiry_test {
namespace {

using namespace std::chrono_literals;

TEST_CASE("fields expire individually, and the hash is deleted with its last field",
          "[hash][expiry]") {
  test_server server{{"hash-max-listpack-entries", GENERATE("0", "128")}};
  auto client = server.connect();
  check_replies(client, {
                            {"HSET h a 1 b 2 c 3 d 4", "4"},
                            {"HEXPIRE h 10 FIELDS 3 a b none", "[1, 1, -2]"},
                            {"HEXPIRE h 20 NX FIELDS 2 a c", "[0, 1]"},
                            {"HEXPIRE h 15 GT FIELDS 3 b c d", "[1, 0, 0]"},
                            {"HEXPIRE h 30 XX FIELDS 1 d", "[0]"},
                            {"HPEXPIRE h 29001 LT FIELDS 2 c d", "[0, 1]"},
                            {"HTTL h FIELDS 5 a b c d none", "[10, 15, 20, 30, -2]"},
                            {"HINCRBY h a 1", "2"},
                            {"HSET h b 5", "0"},
                            {"HPERSIST h FIELDS 3 b c none", "[-1, 1, -2]"},
                            {"HPTTL h FIELDS 3 a b c", "[10000, -1, -1]"},
                            {"HEXPIREAT h 1 FIELDS 2 b c", "[2, 2]"},
                            {"HTTL none FIELDS 1 a", "[-2]"},
                            {"COPY h copy", "1"},
                            {"RENAME copy renamed", "OK"},
                        });
  CHECK(client.call("HPEXPIRETIME renamed FIELDS 1 a").items.at(0).integer() ==
        server.now_ms() + 10'000);
  CHECK(client.get_info("db0") == "keys=2,expires=0,avg_ttl=0,subexpiry=2");
  server.advance(10s);
  CHECK(client("HLEN h") == "2");
  server.advance(1ms);
  CHECK(client.get_info("expired_subkeys") == "2");
  CHECK(client("HGETALL h") == R"(["d", "4"])");
  client("HPERSIST h FIELDS 1 d");
  client("WATCH renamed");
  server.advance(20s);
  CHECK(client.get_info("db0") == "keys=1,expires=0,avg_ttl=0,subexpiry=0");
  check_replies(client, {{"MULTI", "OK"}, {"EXEC", "nil"}});
}

TEST_CASE("an invalid field expiry command returns a specific error and changes nothing",
          "[hash][expiry]") {
  test_server server;
  auto client = server.connect();
  check_replies(
      client, {
                  {"HSET h a 1", "1"},
                  {"HEXPIRE h -1 FIELDS 1 a", "-ERR invalid expire time, must be >= 0"},
                  {"HPEXPIREAT h 70368744177664 FIELDS 1 a",
                   "-ERR invalid expire time in 'hpexpireat' command"},
                  {"HEXPIRE h 1 NX XX FIELDS 1 a",
                   "-ERR Mandatory argument FIELDS is missing or not at the right position"},
                  {"HEXPIRE h 1 FIELDS 0 a", "-ERR Parameter `numFields` should be greater than 0"},
                  {"HEXPIRE h 1 NX FIELDS 1",
                   "-ERR The `numfields` parameter must match the number of arguments"},
                  {"HPERSIST h FIELDS x a", "-ERR Number of fields must be a positive integer"},
                  {"HTTL h FIELDS 1 a", "[-1]"},
                  {"OBJECT ENCODING h", R"("listpack")"},
                  {"HPEXPIREAT h 70368744177663 FIELDS 1 a", "[1]"},
                  {"OBJECT ENCODING h", R"("listpackex")"},
              });
}

} // namespace
} // namespace troupe::hash_expiry_test
