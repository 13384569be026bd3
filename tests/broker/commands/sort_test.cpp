#include "support/script.hpp"
#include "support/test_server.hpp"

namespace troupe::sort_test {

namespace {

struct sort_fixture {
  test_server server;
  test_client client = server.connect();
};

} // namespace

TEST_CASE_METHOD(sort_fixture, "SORT orders items by value or by external weight keys", "[sort]") {
  check_replies(client, {{"RPUSH k 10 2 -1.5", "3"},
                         {"MSET weight:10 1 weight:2 3", "OK"},
                         {"HSET user:2 name Ada", "1"},
                         {"SORT k", R"(["-1.5", "2", "10"])"},
                         {"SORT k ALPHA DESC LIMIT 1 -1", R"(["10", "-1.5"])"},
                         {"SORT_RO k BY weight:* DESC LIMIT 0 2 GET # GET user:*->name",
                          R"(["2", "Ada", "10", nil])"},
                         {"SORT k BY weight:* ALPHA", R"(["-1.5", "10", "2"])"},
                         {"SORT k BY nosort DESC GET user:*->name GET # STORE k", "6"},
                         {"LRANGE k 0 -1", R"(["", "-1.5", "Ada", "2", "", "10"])"},
                         {"SORT k", "-ERR One or more scores can't be converted into double"},
                         {"SORT_RO k STORE other", "-ERR syntax error"},
                         {"SORT none STORE k", "0"},
                         {"EXISTS k", "0"}});
}

TEST_CASE_METHOD(sort_fixture, "a STORE destination is treated as a key", "[sort][geo]") {
  check_replies(
      client,
      {{"COMMAND GETKEYS SORT k STORE a GET store BY store store b", R"(["k", "b"])"},
       {"COMMAND GETKEYS GEORADIUSBYMEMBER k store 1 m STOREDIST store", R"(["k", "store"])"},
       {"COMMAND GETKEYS GEORADIUS k 1 1 1 m STORE", R"(["k"])"},
       {"RPUSH k 1", "1"}});
  client("JOB.ADD queue payload");
  CHECK_THAT(client("SORT k STORE queue"), starts_with("-WRONGTYPE"));
}

TEST_CASE("SORT cannot store more than maxmemory allows", "[sort]") {
  test_server server{{"maxmemory", "32mb"}};
  auto client = server.connect();
  client("SETRANGE big1 10000000 x");
  client("RPUSH k 1 1 1 1");
  CHECK_THAT(client("SORT k GET big* STORE k"), starts_with("-OOM"));
  CHECK(client("LLEN k") == "4");
}

} // namespace troupe::sort_test
