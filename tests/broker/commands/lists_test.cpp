#include "support/catch.hpp"
#include "support/test_server.hpp"

namespace troupe::lists_test {

namespace {

using namespace std::chrono_literals;

/// A server whose lists are packed, or split into blocks of `max_listpack_size` items.
struct list_server : test_server {
  explicit list_server(std::string_view max_listpack_size = "-2")
      : test_server{{"list-max-listpack-size", max_listpack_size}} {}

  /// Returns a new client blocked in `command`, once `blocked_count` clients are blocked in total.
  test_client connect_blocked_client(const test_command& command, int blocked_count) const {
    test_client blocked_client = connect();
    blocked_client.send(command);
    wait_until_blocked(blocked_count);
    return blocked_client;
  }

  /// Returns the items of the list `name`, concatenated.
  std::string join_items(std::string_view name) {
    std::string joined;
    for (const std::string& item : client.call({"LRANGE", name, "0", "-1"}).get_texts())
      joined += item;
    return joined;
  }

  test_client client = connect();
};

} // namespace

TEST_CASE("lists behave the same in every encoding", "[list]") {
  list_server server{GENERATE("-2", "1", "2")};
  test_client& client = server.client;
  REQUIRE(client("RPUSH k c a b a") == "4");
  REQUIRE(client("LPUSH k b a") == "6");
  REQUIRE(server.join_items("k") == "abcaba");

  SECTION("items are read by index from either end") {
    CHECK(client("LLEN k") == "6");
    CHECK(client("LINDEX k 2") == R"("c")");
    CHECK(client("LINDEX k -2") == R"("b")");
    CHECK(client("LINDEX k 6") == "nil");
    CHECK(client("LINDEX k -7") == "nil");
    CHECK(client("LRANGE k 2 -3") == R"(["c", "a"])");
    CHECK(client("LRANGE k -100 0") == R"(["a"])");
    CHECK(client("LRANGE k 4 2") == "[]");
  }
  SECTION("pops work at either end, and the key is deleted with its last item") {
    CHECK(client("LPOP k") == R"("a")");
    CHECK(client("RPOP k 2") == R"(["a", "b"])");
    CHECK(client("LPOP k 0") == "[]");
    CHECK(client("LMPOP 2 none k RIGHT") == R"(["k", ["a"]])");
    CHECK(client("LMPOP 1 k LEFT COUNT 9") == R"(["k", ["b", "c"]])");
    CHECK(client("EXISTS k") == "0");
    CHECK(client.call("LPOP k").type == '$');
    CHECK(client.call("LPOP k 1").type == '*');
  }
  SECTION("LPUSHX and RPUSHX do not create a list") {
    CHECK(client("LPUSHX k x") == "7");
    CHECK(client("RPUSHX k y z") == "9");
    CHECK(server.join_items("k") == "xabcabayz");
    CHECK(client("LPUSHX none x") == "0");
    CHECK(client("EXISTS none") == "0");
  }
  SECTION("LSET and LINSERT modify interior items") {
    CHECK(client("LSET k -4 long") == "OK");
    CHECK(client("LINSERT k BEFORE b <") == "7");
    CHECK(client("LINSERT k after long >") == "8");
    CHECK(client("LINSERT k AFTER z x") == "-1");
    CHECK(client("LINSERT none AFTER z x") == "0");
    CHECK(server.join_items("k") == "a<blong>aba");
  }
  SECTION("LREM removes from the head, from the tail or everywhere") {
    CHECK(client("LREM k -2 a") == "2");
    CHECK(server.join_items("k") == "abcb");
    CHECK(client("LREM k 1 b") == "1");
    CHECK(server.join_items("k") == "acb");
    CHECK(client("LREM k 0 z") == "0");
    client("RPUSH same a a a");
    CHECK(client("LREM same 0 a") == "3");
    CHECK(client("EXISTS same") == "0");
  }
  SECTION("LTRIM keeps a range, which may be empty") {
    CHECK(client("LTRIM k 1 -3") == "OK");
    CHECK(server.join_items("k") == "bca");
    CHECK(client("LTRIM k 5 9") == "OK");
    CHECK(client("EXISTS k") == "0");
  }
  SECTION("LPOS applies RANK, COUNT and MAXLEN") {
    CHECK(client("LPOS k a RANK 2") == "3");
    CHECK(client("LPOS k a COUNT 0") == "[0, 3, 5]");
    CHECK(client("LPOS k a RANK -2 COUNT 5") == "[3, 0]");
    CHECK(client("LPOS k a COUNT 0 MAXLEN 4") == "[0, 3]");
    CHECK(client("LPOS k c MAXLEN 2") == "nil");
    CHECK(client("LPOS none a COUNT 1") == "[]");
  }
  SECTION("an item moves between lists, or rotates within one") {
    CHECK(client("LMOVE k k LEFT RIGHT") == R"("a")");
    CHECK(client("LMOVE k other LEFT LEFT") == R"("b")");
    CHECK(client("RPOPLPUSH k other") == R"("a")");
    CHECK(server.join_items("k") == "caba");
    CHECK(server.join_items("other") == "ab");
    CHECK(client("RPOPLPUSH none other") == "nil");
  }
  SECTION("a copy is independent") {
    CHECK(client("COPY k copy") == "1");
    client("LSET k 0 z");
    CHECK(server.join_items("copy") == "abcaba");
  }
  SECTION("a list keeps its expiry time as it grows, shrinks and rotates") {
    const std::string large(100000, 'x');
    client("EXPIRE k 100");
    CHECK(client({"LSET", "k", "2", large}) == "OK");
    CHECK(server.join_items("k") == "ab" + large + "aba");
    client("LTRIM k 0 0");
    CHECK(client("RPOPLPUSH k k") == R"("a")");
    CHECK(client("TTL k") == "100");
  }
  SECTION("a no-op command does not invalidate WATCH") {
    client("WATCH k");
    for (const char* no_op : {"LREM k 0 z", "LINSERT k AFTER z y", "LPOP k 0", "LSET k 9 z"})
      server.connect()(no_op);
    client("MULTI");
    CHECK(client("EXEC") == "[]");
  }
  SECTION("invalid requests are rejected and change nothing") {
    client("SET text x");
    CHECK_THAT(client("LMOVE k text LEFT LEFT"), starts_with("-WRONGTYPE"));
    CHECK_THAT(client("BLPOP none text k 0"), starts_with("-WRONGTYPE"));
    CHECK_THAT(client("LPOS k a RANK 0"), starts_with("-ERR RANK can't be zero"));
    CHECK_THAT(client("LREM k -9223372036854775808 a"), starts_with("-ERR value is out of range"));
    CHECK(client("LPOS k a COUNT -1") == "-ERR COUNT can't be negative");
    CHECK(client("LSET k 6 x") == "-ERR index out of range");
    CHECK(client("LSET none 0 x") == "-ERR no such key");
    CHECK(client("LPOP k -1") == "-ERR value is out of range, must be positive");
    CHECK(client("LPOP k 1 1") == "-ERR wrong number of arguments for 'lpop' command");
    CHECK(client("LMOVE k k UP LEFT") == "-ERR syntax error");
    CHECK(client("LINSERT k NEAR a x") == "-ERR syntax error");
    CHECK(client("BLPOP k -1") == "-ERR timeout is negative");
    CHECK(server.join_items("k") == "abcaba");
  }
}

TEST_CASE("a list keeps FIFO order while it outgrows its packed encoding and drains", "[list]") {
  list_server server;
  const auto make_item = [](int number) { return number < 300 ? "" : std::to_string(number); };
  for (int i = 0; i < 600; ++i)
    REQUIRE(server.client.call({"LPUSH", "q", make_item(i)}).integer() == i + 1);
  for (int i = 0; i < 600; ++i)
    REQUIRE(server.client("RPOP q") == quote_bytes(make_item(i)));
  CHECK(server.client("EXISTS q") == "0");
}

TEST_CASE("blocking pops deliver each item to one blocked client", "[list][blocking]") {
  list_server server;
  test_client& client = server.client;

  SECTION("keys are checked in argument order") {
    client("RPUSH low l1 l2");
    client("RPUSH high h1 h2");
    CHECK(client("BRPOP none high low 0") == R"(["high", "h2"])");
    CHECK(client("BLMPOP 0 2 low high LEFT COUNT 5") == R"(["low", ["l1", "l2"]])");
  }
  SECTION("waiters are served in arrival order, after the whole push") {
    auto first = server.connect_blocked_client("BLPOP q 0", 1);
    auto second = server.connect_blocked_client("BLMPOP 0 1 q RIGHT COUNT 2", 2);
    auto third = server.connect_blocked_client("BRPOP q 0", 3);
    CHECK(client("RPUSH q a b c") == "3");
    CHECK(first.read() == R"(["q", "a"])");
    CHECK(second.read() == R"(["q", ["c", "b"]])");
    client("RPUSH q d");
    CHECK(third.read() == R"(["q", "d"])");
  }
  SECTION("a timeout may be a fraction of a second") {
    auto blocked_client =
        server.connect_blocked_client(GENERATE("BLPOP q 0.25", "BRPOPLPUSH q r 0.25",
                                               "BLMPOP 0.25 1 q LEFT", "BLMOVE q r LEFT LEFT 0.25"),
                                      1);
    server.advance(249ms);
    CHECK(client.get_info("blocked_clients") == "1");
    server.advance(2ms);
    CHECK(blocked_client.read_line() == "*-1");
  }
  SECTION("a waiter on several keys takes one item") {
    auto blocked_client = server.connect_blocked_client("BLPOP a b a 0", 1);
    for (const char* command : {"MULTI", "RPUSH a 1 2", "RPUSH b 3", "EXEC"})
      client(command);
    CHECK(blocked_client.read() == R"(["a", "1"])");
    CHECK(server.join_items("a") + server.join_items("b") == "23");
  }
  SECTION("an item passes through a chain of blocking moves") {
    auto last = server.connect_blocked_client("BLPOP c 0", 1);
    auto middle = server.connect_blocked_client("BRPOPLPUSH b c 0", 2);
    auto first = server.connect_blocked_client("BLMOVE a b LEFT RIGHT 0", 3);
    client("RPUSH a job");
    CHECK(first.read() == R"("job")");
    CHECK(middle.read() == R"("job")");
    CHECK(last.read() == R"(["c", "job"])");
    CHECK(client("EXISTS a b c") == "0");
  }
  SECTION("a move to a key of another type fails, and the next waiter gets the item") {
    auto mover = server.connect_blocked_client("BLMOVE q text LEFT LEFT 0", 1);
    auto next = server.connect_blocked_client("BLPOP q 0", 2);
    client("SET text x");
    client("RPUSH q job");
    CHECK_THAT(mover.read(), starts_with("-WRONGTYPE"));
    CHECK(next.read() == R"(["q", "job"])");
  }
  SECTION("only a list unblocks a client, including one created by RENAME") {
    auto blocked_client = server.connect_blocked_client("BLPOP q 0", 1);
    for (const char* command : {"SET q text", "RPUSH other job", "RENAME other q"})
      client(command);
    CHECK(blocked_client.read() == R"(["q", "job"])");
  }
  SECTION("nothing blocks inside MULTI") {
    for (const char* command :
         {"MULTI", "BLPOP q 0", "BLMOVE q r LEFT LEFT 0", "BLMPOP 0 1 q LEFT"})
      client(command);
    client.send("EXEC");
    CHECK(client.read_raw(19) == "*3\r\n*-1\r\n$-1\r\n*-1\r\n");
  }
  SECTION("a disconnected client consumes no item") {
    server.connect_blocked_client("BLPOP q 0", 1).close();
    server.wait_until_blocked(0);
    client("RPUSH q job");
    CHECK(server.join_items("q") == "job");
  }
}

} // namespace troupe::lists_test
