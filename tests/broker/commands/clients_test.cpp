#include "support/script.hpp"
#include "support/test_server.hpp"

namespace troupe::clients_test {

namespace {

using namespace std::chrono_literals;

struct two_client_fixture {
  test_server server;
  test_client client = server.connect();
  test_client other = server.connect();
};

} // namespace

TEST_CASE_METHOD(two_client_fixture, "HELLO and INFO report the fields that frameworks require",
                 "[handshake]") {
  const test_reply hello = client.call("HELLO 3 SETNAME web");
  CHECK(hello.type == '%');
  CHECK(hello.at("server").text == "redis");
  CHECK(hello.at("version").text == "7.4.0");
  CHECK(hello.at("troupe_version").text == client.get_info("troupe_version"));
  CHECK(client.call("GET absent").type == '_');
  CHECK(client("HELLO 4") == "-NOPROTO unsupported protocol version");
  server.advance(49h);
  CHECK(other.get_info("redis_version") == "7.4.0");
  CHECK(other.get_info("loading") == "0");
  CHECK(other.get_info("maxmemory_policy") == "noeviction");
  CHECK(other.get_info("uptime_in_days") == "2");
  CHECK(other.get_info("connected_clients") == "2");
  for (const char* field : {"used_memory_human", "used_memory_peak_human"})
    CHECK_THAT(other.get_info(field), Catch::Matchers::Matches(R"(\d+\.\d\d[KM])"));
  CHECK_THAT(other("CLIENT LIST"), contains(" name=web ") && contains(" addr=127.0.0.1:"));
  CHECK(other.call("TIME").items.at(0).integer() == server.now_ms() / 1000);
}

TEST_CASE("with requirepass, commands are rejected until AUTH succeeds", "[auth]") {
  test_server server{{"requirepass", "secret"}};
  auto client = server.connect();
  constexpr std::string_view noauth_error = "-NOAUTH Authentication required.";
  constexpr std::string_view wrongpass_error =
      "-WRONGPASS invalid username-password pair or user is disabled.";
  CHECK_THAT(client("HELLO 3"), starts_with("-NOAUTH"));
  check_replies(client, {{"SET k v", noauth_error},
                         {"AUTH secre", wrongpass_error},
                         {"AUTH someone secret", wrongpass_error},
                         {"HELLO 3 AUTH default secrets", wrongpass_error},
                         {"PING", noauth_error},
                         {"AUTH secret", "OK"},
                         {"DBSIZE", "0"},
                         {"RESET", "RESET"},
                         {"PING", noauth_error}});
  CHECK(client.call("HELLO 3 AUTH default secret").at("proto").integer() == 3);
  CHECK(client("CONFIG SET requirepass changed") == "OK");
  CHECK(server.connect()("AUTH secret") == wrongpass_error);
}

TEST_CASE_METHOD(two_client_fixture, "RESET restores a connection's initial state", "[handshake]") {
  for (const char* command :
       {"HELLO 3 SETNAME old", "SELECT 4", "SUBSCRIBE news", "MULTI", "RESET"})
    client(command);
  CHECK_THAT(client("CLIENT INFO"), contains(" name= ") && contains(" flags=N db=0 sub=0 ") &&
                                        contains(" multi=-1 ") && contains(" resp=2 "));
}

TEST_CASE_METHOD(two_client_fixture, "a client can unblock or disconnect another client",
                 "[client]") {
  const std::string id = other("CLIENT ID");
  other.send("BLPOP jobs 0");
  server.wait_until_blocked(1);
  CHECK(client("CLIENT UNBLOCK " + id + " ERROR") == "1");
  CHECK_THAT(other.read(), starts_with("-UNBLOCKED"));

  other.send("BLPOP jobs 0");
  server.wait_until_blocked(1);
  client.send_raw("CLIENT KILL ID " + id + "\r\nRPUSH jobs kept\r\nLLEN jobs\r\n");
  CHECK(client.read_raw(12) == ":1\r\n:1\r\n:1\r\n");
  CHECK(other.was_closed());
  CHECK(client("CLIENT KILL TYPE normal SKIPME no ID 1") == "1");
  CHECK(client.was_closed());
}

TEST_CASE_METHOD(two_client_fixture, "CLIENT REPLY suppresses replies while commands still run",
                 "[client]") {
  client.send_raw("CLIENT REPLY SKIP\r\nINCR n\r\nINCR n\r\n"
                  "CLIENT REPLY OFF\r\nINCR n\r\nNOSUCHCOMMAND\r\nCLIENT REPLY ON\r\nINCR n\r\n");
  CHECK(client.read_raw(13) == ":2\r\n+OK\r\n:4\r\n");
}

TEST_CASE_METHOD(two_client_fixture, "CLIENT REPLY SKIP suppresses the reply of a blocking command",
                 "[client]") {
  client.send_raw("CLIENT REPLY SKIP\r\nBLPOP jobs 0\r\nECHO next\r\n");
  server.wait_until_blocked(1);
  other("RPUSH jobs a");
  CHECK(client.read() == R"("next")");
}

TEST_CASE_METHOD(two_client_fixture, "MONITOR shows commands with passwords redacted", "[client]") {
  other("MONITOR");
  client({"SET", "k", "a\n\"b\xff"});
  client("AUTH default secret");
  client("CONFIG SET requirepass secret");
  client("HELLO 2 AUTH default secret");
  CHECK_THAT(other.read_line(), starts_with("+1700000000.000000 [0 127.0.0.1:") &&
                                    contains(R"(] "SET" "k" "a\n\"b\xff")"));
  CHECK_THAT(other.read_line(), contains(R"-("AUTH" "(redacted)" "(redacted)")-"));
  CHECK_THAT(other.read_line(), contains(R"-("HELLO" "2" "AUTH" "(redacted)" "(redacted)")-"));
}

TEST_CASE_METHOD(two_client_fixture, "INFO counts commands, hits and errors", "[info]") {
  for (const char* command :
       {"GET a", "CONFIG RESETSTAT", "SET a v", "MGET a b c", "INCR a", "INCR"})
    client(command);
  CHECK(client.get_info("keyspace_hits") == "1");
  CHECK(client.get_info("keyspace_misses") == "2");
  CHECK(client.get_info("errorstat_ERR") == "count=2");
  CHECK_THAT(client("INFO commandstats"), contains("cmdstat_incr:calls=1,") &&
                                              contains("rejected_calls=1,failed_calls=1") &&
                                              !contains("cmdstat_get:") && !contains("# Server"));
}

TEST_CASE_METHOD(two_client_fixture, "COMMAND describes the registered commands", "[info]") {
  CHECK(client("COMMAND COUNT") == std::to_string(client.call("COMMAND").items.size()));
  CHECK_THAT(client("COMMAND INFO mset nosuchcommand"),
             starts_with(R"([["mset", -3, [write, denyoom], 1, -1, 2, )") && contains("], nil]"));
  CHECK(client.call("COMMAND DOCS get").at("get").at("group").text == "string");
  check_replies(client, {{"COMMAND GETKEYS MSET a 1 b 2", R"(["a", "b"])"},
                         {"COMMAND GETKEYS ZUNIONSTORE c 2 a b", R"(["c", "a", "b"])"},
                         {"COMMAND GETKEYS PING x", "-ERR The command has no key arguments"},
                         {"COMMAND LIST FILTERBY PATTERN getd*", R"(["getdel"])"}});
}

} // namespace troupe::clients_test
