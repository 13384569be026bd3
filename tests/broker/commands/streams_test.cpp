#include "support/script.hpp"
#include "support/test_server.hpp"

#include <fmt/core.h>

namespace troupe::streams_test {

namespace {

using namespace std::chrono_literals;

/// A server with the entries 1-0 to 5-0 in the stream `s`, two per block, and a group `g` at id 0.
struct stream_server : test_server {
  stream_server() : test_server{{"stream-node-max-entries", "2"}} {
    for (int id = 1; id <= 5; ++id)
      client(fmt::format("XADD s {0} n {0}", id));
    client("XGROUP CREATE s g 0");
  }

  /// Returns a new client blocked in `command`, queued behind the clients already blocked.
  test_client connect_blocked_client(const test_command& command) {
    const int blocked_count = std::stoi(client.get_info("blocked_clients"));
    test_client blocked_client = connect();
    blocked_client.send(command);
    wait_until_blocked(blocked_count + 1);
    return blocked_client;
  }

  std::string get_group_field(std::string_view name) {
    return client.call("XINFO GROUPS s").items.at(0).at(name).str();
  }

  test_client client = connect();
};

std::string format_single_entry_reply(int id) {
  return fmt::format(R"([["s", [["{0}-0", ["n", "{0}"]]]]])", id);
}

} // namespace

TEST_CASE("stream ids increase monotonically", "[stream]") {
  stream_server server;
  CHECK(server.client("XADD t * a 1") == fmt::format(R"("{}-0")", server.now_ms()));
  CHECK(server.client("XADD t * a 1") == fmt::format(R"("{}-1")", server.now_ms()));
  check_replies(
      server.client,
      {
          {"XADD s 5-* a 1", R"("5-1")"},
          {"XDEL s 5-1 9-9", "1"},
          {"XADD s 5-1 a 1",
           "-ERR The ID specified in XADD is equal or smaller than the target stream top item"},
          {"XSETID s 5-0",
           "-ERR The ID specified in XSETID is smaller than current max_deleted_entry_id"},
          {"XSETID s 18446744073709551615-18446744073709551615", "OK"},
          {"XADD s * a 1",
           "-ERR The stream has exhausted the last possible ID, unable to add more items"},
          {"XADD u 0-0 a 1", "-ERR The ID specified in XADD must be greater than 0-0"},
          {"XADD u 1-x a 1", "-ERR Invalid stream ID specified as stream command argument"},
          {"XADD u * a 1 b", "-ERR wrong number of arguments for 'xadd' command"},
          {"XADD u NOMKSTREAM * a 1", "nil"},
          {"EXISTS u", "0"},
      });
}

TEST_CASE("a stream is read by ranges and trimmed from its oldest end", "[stream]") {
  stream_server server;
  check_replies(server.client,
                {
                    {"XRANGE s (1 + COUNT 2", R"([["2-0", ["n", "2"]], ["3-0", ["n", "3"]]])"},
                    {"XREVRANGE s (5-0 - COUNT 1", R"([["4-0", ["n", "4"]]])"},
                    {"XREAD STREAMS none s 0 +", format_single_entry_reply(5)},
                    {"XTRIM s MAXLEN ~ 0 LIMIT 1", "0"},
                    {"XTRIM s MAXLEN ~ 2", "2"},
                    {"XTRIM s MINID 4", "1"},
                    {"XTRIM s MAXLEN 1 LIMIT 1",
                     "-ERR syntax error, LIMIT cannot be used without the special ~ option"},
                    {"XADD s MAXLEN 0 6 n 6", R"("6-0")"},
                    {"XLEN s", "0"},
                    {"TYPE s", "stream"},
                    {"XADD s 7 n 7", R"("7-0")"},
                });
  server.client("HELLO 3");
  CHECK(server.client("XREAD STREAMS s 0") == R"({"s": [["7-0", ["n", "7"]]]})");
}

TEST_CASE("a group's entries stay pending until they are acknowledged", "[stream][group]") {
  stream_server server;
  server.client("XREADGROUP GROUP g ada COUNT 3 STREAMS s >");
  CHECK(server.get_group_field("lag") == "2");
  server.advance(100ms);
  check_replies(
      server.client,
      {
          {"XREADGROUP GROUP g bob COUNT 1 NOACK STREAMS s >", format_single_entry_reply(4)},
          {"XPENDING s g", R"([3, "1-0", "3-0", [["ada", "3"]]])"},
          {"XCLAIM s g bob 101 1", "[]"},
          {"XCLAIM s g bob 100 1", R"([["1-0", ["n", "1"]]])"},
          {"XPENDING s g - (3-0 9", R"([["1-0", "bob", 0, 2], ["2-0", "ada", 100, 1]])"},
          {"XDEL s 2 5", "2"},
          {"XREADGROUP GROUP g ada COUNT 1 STREAMS s 0", R"([["s", [["2-0", nil]]]])"},
          {"XAUTOCLAIM s g bob 50 0 JUSTID", R"(["0-0", ["3-0"], ["2-0"]])"},
          {"XACK s g 1 1 2", "1"},
          {"XGROUP DELCONSUMER s g bob", "1"},
          {"XPENDING s g", "[0, nil, nil, nil]"},
          {"XGROUP CREATE s g 0", "-BUSYGROUP Consumer Group name already exists"},
          {"XPENDING s h", "-NOGROUP No such key 's' or consumer group 'h'"},
      });
  CHECK(server.get_group_field("entries-read") == "4");
  CHECK(server.get_group_field("lag") == "nil");
}

TEST_CASE("WATCH is invalidated by changes to a stream's entries but not to its groups",
          "[stream]") {
  stream_server server;
  check_replies(server.client,
                {
                    {"WATCH s", "OK"},
                    {"XREADGROUP GROUP g c COUNT 1 STREAMS s >", format_single_entry_reply(1)},
                    {"MULTI", "OK"},
                    {"EXEC", "[]"},
                    {"WATCH s", "OK"},
                    {"XDEL s 1", "1"},
                    {"MULTI", "OK"},
                    {"EXEC", "nil"},
                });
}

TEST_CASE("the keys of XREADGROUP follow STREAMS even if the group is named streams", "[stream]") {
  CHECK(stream_server{}.client(
            "COMMAND GETKEYS XREADGROUP COUNT 1 GROUP streams streams STREAMS a b 0 0") ==
        R"(["a", "b"])");
}

TEST_CASE("a blocked reader wakes only for entries that are new to it", "[stream][blocking]") {
  stream_server server;
  test_client& client = server.client;
  client("XGROUP SETID s g $");

  SECTION("each plain reader waits for its own id") {
    auto later = server.connect_blocked_client("XREAD BLOCK 0 STREAMS s 6");
    auto next = server.connect_blocked_client("XREAD BLOCK 0 STREAMS none s s 0 $ 9");
    client("XADD s 6 n 6");
    CHECK(next.read() == format_single_entry_reply(6));
    client("XADD s 7 n 7");
    CHECK(later.read() == format_single_entry_reply(7));
  }
  SECTION("each group delivers an entry once, to its longest-blocked consumer") {
    client("XGROUP CREATE s h $");
    auto first = server.connect_blocked_client("XREADGROUP GROUP g a BLOCK 0 STREAMS s >");
    auto second = server.connect_blocked_client("XREADGROUP GROUP g b BLOCK 0 STREAMS s >");
    auto other = server.connect_blocked_client("XREADGROUP GROUP h a BLOCK 0 STREAMS s >");
    client("XADD s 6 n 6");
    CHECK(first.read() == format_single_entry_reply(6));
    CHECK(other.read() == format_single_entry_reply(6));
    client("XADD s 7 n 7");
    CHECK(second.read() == format_single_entry_reply(7));
  }
  SECTION("rewinding a group with SETID serves its blocked readers") {
    auto blocked_client = server.connect_blocked_client("XREADGROUP GROUP g a BLOCK 0 STREAMS s >");
    client("XGROUP SETID s g 4");
    CHECK(blocked_client.read() == format_single_entry_reply(5));
  }
  SECTION("deleting a group fails its blocked readers and leaves other readers blocked") {
    auto member = server.connect_blocked_client("XREADGROUP GROUP g a BLOCK 0 STREAMS s >");
    auto plain = server.connect_blocked_client("XREAD BLOCK 500 STREAMS s $");
    client(GENERATE("DEL s", "XGROUP DESTROY s g", "FLUSHALL", "SWAPDB 0 1", "RENAME s t",
                    "PEXPIRE s 1"));
    server.advance(499ms);
    CHECK(member.read() ==
          "-NOGROUP No such key 's' or consumer group 'g' in XREADGROUP with GROUP option");
    CHECK(client.get_info("blocked_clients") == "1");
    server.advance(2ms);
    CHECK(plain.read() == "nil");
  }
}

TEST_CASE_METHOD(stream_server, "entries-added saturates at INT64_MAX", "[stream]") {
  client("XSETID s 5 ENTRIESADDED 9223372036854775807");
  client("XADD s 6 n 6");
  CHECK(client.call("XINFO STREAM s").at("entries-added").integer() == INT64_MAX);
  CHECK(client({"RESTORE", "copy", "0", client.call("DUMP s").text}) == "OK");
}

} // namespace troupe::streams_test
