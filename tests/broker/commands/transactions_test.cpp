#include "support/script.hpp"
#include "support/test_server.hpp"

namespace troupe::transactions_test {

namespace {

using namespace std::chrono_literals;

struct transaction_fixture {
  bool try_commit() {
    client("MULTI");
    client("PING");
    return client("EXEC") == "[PONG]";
  }

  test_server server;
  test_client client = server.connect();
  test_client other = server.connect();
};

} // namespace

TEST_CASE_METHOD(transaction_fixture, "EXEC runs all queued commands or none", "[multi]") {
  check_replies(client, {{"EXEC", "-ERR EXEC without MULTI"},
                         {"MULTI", "OK"},
                         {"MULTI", "-ERR MULTI calls can not be nested"},
                         {"WATCH k", "-ERR WATCH inside MULTI is not allowed"},
                         {"SET k a", "QUEUED"},
                         {"INCR k", "QUEUED"},
                         {"BLPOP absent 0", "QUEUED"}});
  CHECK(other("GET k") == "nil");
  check_replies(client, {{"EXEC", "[OK, -ERR value is not an integer or out of range, nil]"},
                         {"MULTI", "OK"},
                         {"DEL k", "QUEUED"},
                         {"GET", "-ERR wrong number of arguments for 'get' command"},
                         {"EXEC", "-EXECABORT Transaction discarded because of previous errors."},
                         {"MULTI", "OK"},
                         {"DEL k", "QUEUED"},
                         {"DISCARD", "OK"},
                         {"GET k", R"("a")"}});
}

TEST_CASE_METHOD(transaction_fixture, "WATCH is invalidated only by a change to a watched key",
                 "[multi]") {
  const auto [command, invalidates_watch] = GENERATE(table<const char*, bool>({
      {"SET text v", true},
      {"EXPIRE text 100", true},
      {"RPUSH list b", true},
      {"SET absent v", true},
      {"RENAME unwatched absent", true},
      {"MOVE text 1", true},
      {"FLUSHDB", true},
      {"SWAPDB 0 1", true},
      {"GET text", false},
      {"SETNX text w", false},
      {"LREM list 0 missing", false},
      {"DEL absent unwatched", false},
      {"COPY text text DB 1", false},
      {"SWAPDB 0 0", false},
      {"SWAPDB 1 2", false},
  }));
  CAPTURE(command);
  client("MSET text v unwatched v");
  client("RPUSH list a");
  client("WATCH text list absent");
  other(command);
  CHECK(try_commit() == !invalidates_watch);
  other("SET text later");
  CHECK(try_commit());
}

TEST_CASE_METHOD(transaction_fixture,
                 "WATCH of a missing key is invalidated only if the key is created", "[multi]") {
  client("WATCH k");
  other("FLUSHALL");
  other("SWAPDB 0 1");
  CHECK(try_commit());
  other("SELECT 1");
  other("SET k v");
  client("WATCH k");
  other("SWAPDB 0 1");
  CHECK_FALSE(try_commit());
}

TEST_CASE_METHOD(transaction_fixture, "WATCH is invalidated when its key expires",
                 "[multi][expiry]") {
  // The expiry sweep for `first` runs just before `k` expires, so `k` is still in the table.
  client("SET first v PX 10");
  client("SET k v PX 20");
  server.advance(15ms);
  SECTION("but not if it had expired before") {
    server.advance(10ms);
    client("WATCH k");
    CHECK(try_commit());
  }
  SECTION("whether or not it has been removed") {
    client("WATCH k");
    server.advance(GENERATE(10ms, 1000ms));
    other(GENERATE("PING", "FLUSHDB", "SWAPDB 0 1"));
    CHECK_FALSE(try_commit());
  }
}

TEST_CASE_METHOD(transaction_fixture, "UNWATCH and RESET clear the watched keys", "[multi]") {
  client("WATCH k");
  other("SET k v");
  client(GENERATE("UNWATCH", "RESET"));
  CHECK(try_commit());
}

} // namespace troupe::transactions_test
