#include "durability/simulated_disk.hpp"
#include "durability/state_dump.hpp"
#include "support/script.hpp"
#include "support/server_process.hpp"
#include "support/test_server.hpp"
#include "support/test_settings.hpp"

#include <fmt/format.h>

#include <csignal>

namespace troupe::replica_test {
namespace {

using namespace std::chrono_literals;

const std::string read_only = "-READONLY You can't write against a read only replica.";

void wait_for_link(const test_server& replica) {
  wait_until("the link", [&] { return replica.connect().get_info("master_link_status") == "up"; });
}

void start_following(const test_server& replica, const test_server& leader) {
  REQUIRE(replica.connect()(fmt::format("REPLICAOF 127.0.0.1 {}", leader.port())) == "OK");
  wait_for_link(replica);
}

void check_replica_matches(const test_server& leader, const test_server& replica) {
  wait_until("the replica to catch up", [&] {
    auto client = replica.connect();
    return client.get_info("master_link_status") == "up" &&
           client.get_info("master_repl_offset") == leader.connect().get_info("master_repl_offset");
  });
  CHECK(describe_difference(dump_state(leader.connect()), dump_state(replica.connect())) == "");
}

void write_keys(test_client& client, int first, int count, std::size_t value_bytes = 10) {
  const std::string value(value_bytes, 'v');
  for (int i = first; i < first + count; ++i) {
    client.send(fmt::format("SET key{} {}", i % 500, value));
    client.send(fmt::format("RPUSH list {}", i));
  }
  for (int i = 0; i < 2 * count; ++i)
    REQUIRE_FALSE(read_reply(client).is_error());
}

std::string get_received_snapshot_count(const test_server& replica) {
  return replica.connect().get_info("repl_snapshots_received");
}

TEST_CASE("WAITAOF replies once the connection's writes are synced", "[replica]") {
  const auto directory = std::make_shared<simulated_disk>();
  test_server server{{{"appendonly", "yes"}, {"appendfsync", "no"}}, directory};
  auto client = server.connect();
  client("SET a 1");
  CHECK(client.get_info("log_synced_position") == "0");
  check_replies(client,
                {{"WAITAOF 0 0 0", "[0, 0]"}, {"WAITAOF 1 0 0", "[1, 0]"}, {"WAIT 0 0", "0"}});
  CHECK(client.get_info("log_synced_position") == "1");

  client.send("WAITAOF 1 1 500");
  server.wait_until_blocked(1);
  server.advance(500ms);
  CHECK(client.read() == "[1, 0]");
  check_replies(client,
                {{"MULTI", "OK"},
                 {"WAIT 3 0", "QUEUED"},
                 {"EXEC", "[0]"},
                 {"WAIT 1 -1", "-ERR timeout is negative"},
                 {"WAITAOF 2 0 0", "-ERR value is out of range, value must between 0 and 1"}});
  client.send("WAIT 1 0");
  server.wait_until_blocked(1);
  client.close();
  server.wait_until_blocked(0);
  CHECK_THAT(test_server({{"appendonly", "no"}}).connect()("WAITAOF 1 0 0"),
             contains("appendonly is disabled"));
}

TEST_CASE("a replica has its leader's data, and rejects writes", "[replica]") {
  const std::string_view leader_logs = GENERATE("yes", "no");
  const std::string_view replica_logs = GENERATE("yes", "no");
  test_server leader{{"appendonly", leader_logs}};
  test_server replica{{"appendonly", replica_logs}, {"appendfsync", "no"}};
  auto writer = leader.connect();
  auto reader = replica.connect();
  write_keys(writer, 0, 300);
  writer("JOB.ADD mail hello");
  reader("SET own 1");
  start_following(replica, leader);
  write_keys(writer, 300, 300);
  for (const char* line :
       {"HSET h f v", "XADD s 1-1 a b", "JOB.TAKE QUEUES mail", "SWAPDB 0 1", "SET k v"})
    REQUIRE_FALSE(writer.call(line).is_error());
  writer({"SET", "large", std::string(3 << 20, 'x')});
  CHECK(writer("WAIT 1 0") == "1");
  if (replica_logs == "yes")
    CHECK_THAT(writer("WAITAOF 0 1 0"), contains(", 1]"));
  check_replica_matches(leader, replica);

  check_replies(reader, {{"GET own", "nil"},
                         {"SET k 2", read_only},
                         {"MULTI", "OK"},
                         {"DEL k", read_only},
                         {"DISCARD", "OK"},
                         {"GET k", R"("v")"}});
  CHECK_THAT(reader({"EVAL", "return redis.call('DEL', 'k')", "0"}), starts_with("-READONLY"));
  CHECK(reader({"EVAL", "return redis.call('GET', 'k')", "0"}) == R"("v")");
  const std::string offset = writer.get_info("master_repl_offset");
  CHECK(reader("ROLE") ==
        fmt::format(R"(["slave", "127.0.0.1", {}, "connected", {}])", leader.port(), offset));
  CHECK(writer("ROLE") ==
        fmt::format(R"(["master", {0}, [["127.0.0.1", "{1}", "{0}"]]])", offset, replica.port()));
  CHECK(get_received_snapshot_count(replica) == "1");
}

TEST_CASE("a replica resumes after a disconnection without another snapshot", "[replica]") {
  const std::string port = std::to_string(find_free_port());
  test_server leader{{"appendonly", "yes"}, {"port", port}, {"repl-backlog-size", "10kb"}};
  test_server replica{{"appendonly", "yes"}, {"replicaof", "127.0.0.1 " + port}};
  wait_for_link(replica);
  auto writer = leader.connect();
  write_keys(writer, 0, 100);
  std::string expected = "1";
  SECTION("the link drops, and the missed records are no longer in the backlog") {
    auto admin_client = replica.connect();
    admin_client(fmt::format("REPLICAOF 127.0.0.1 {}", find_free_port()));
    for (int round = 0; round < 30; ++round)
      write_keys(writer, 100 * round, 100, 2000);
    CHECK(std::stoi(writer.get_info("repl_backlog_histlen")) < 1'000'000);
    SECTION("the log has it") {}
    SECTION("a snapshot has replaced that part of the log") {
      writer("SAVE");
      expected = "2";
    }
    start_following(replica, leader);
  }
  SECTION("the replica restarts") {
    replica.restart();
    expected = "0";
  }
  SECTION("the leader restarts") {
    leader.restart();
    writer = leader.connect();
  }
  write_keys(writer, 100, 100);
  check_replica_matches(leader, replica);
  CHECK(get_received_snapshot_count(replica) == expected);
}

TEST_CASE("a leader that restarts empty does not erase its replica", "[replica]") {
  const std::string port = std::to_string(find_free_port());
  const std::string_view save = GENERATE("", "3600 1000");
  std::optional<test_server> leader{std::in_place, std::initializer_list<test_server::setting>{
                                                       {"appendonly", "no"}, {"port", port}}};
  leader->connect()({"CONFIG", "SET", "save", save});
  test_server replica{{"replicaof", "127.0.0.1 " + port}};
  wait_for_link(replica);
  auto writer = leader->connect();
  check_replies(writer, {{"SET precious 1", "OK"}, {"WAIT 1 0", "1"}});
  writer({"CONFIG", "SET", "save", ""});
  leader->restart();
  leader->connect()("SET new 1");

  auto reader = replica.connect();
  wait_until("the replication error",
             [&] { return reader.call("INFO replication").text.contains("keeps its own"); });
  CHECK(reader("REPLICAOF 127.0.0.1 " + port) == "OK Already connected to specified master");
  CHECK(reader("MGET precious new") == R"(["1", nil])");
  reader("REPLICAOF NO ONE");
  start_following(replica, *leader);
  CHECK(reader("MGET precious new") == R"([nil, "1"])");
}

TEST_CASE("a leader that restarts with older data does not overwrite its replica", "[replica]") {
  const std::string port = std::to_string(find_free_port());
  test_server leader{{"appendonly", "no"}, {"port", port}};
  test_server replica{{"replicaof", "127.0.0.1 " + port}};
  wait_for_link(replica);
  auto writer = leader.connect();
  check_replies(writer,
                {{"SET old 1", "OK"}, {"SAVE", "OK"}, {"SET precious 1", "OK"}, {"WAIT 1 0", "1"}});
  leader.restart();
  writer = leader.connect();
  REQUIRE(writer("MGET old precious") == R"(["1", nil])");
  write_keys(writer, 0, GENERATE(0, 100));

  auto reader = replica.connect();
  wait_until("the replication error",
             [&] { return reader.call("INFO replication").text.contains("lacks some of"); });
  CHECK(reader("MGET old precious") == R"(["1", "1"])");
}

TEST_CASE("compaction keeps the log that a replica has yet to be sent", "[replica]") {
  test_server leader{{"appendonly", "yes"}, {"appendfsync", "no"}, {"repl-backlog-size", "10kb"}};
  const server_process replica{{"--replicaof", "127.0.0.1", std::to_string(leader.port())}};
  auto reader = replica.connect();
  wait_until("the link", [&] { return reader.get_info("master_link_status") == "up"; });
  auto writer = leader.connect();
  ::kill(replica.pid(), SIGSTOP);
  const std::string value(1 << 20, 'x');
  for (int count = 1; count <= 60; ++count) {
    REQUIRE(writer({"SET", "k", value}) == "OK");
    if (count % 20 == 0)
      REQUIRE(writer("SAVE") == "OK");
  }
  ::kill(replica.pid(), SIGCONT);
  CHECK(writer("WAIT 1 0") == "1");
  CHECK(reader.get_info("repl_snapshots_received") == "1");
}

TEST_CASE("a promoted replica resumes the timers and leases of all its queues", "[replica]") {
  constexpr int queue_count = 3000;
  test_server leader;
  test_server replica;
  start_following(replica, leader);
  auto writer = leader.connect();
  writer({"EVAL",
          "for i = 1, ARGV[1] do redis.call('JOB.ADD', 'q' .. i, 'x', 'LEASE', 5000) "
          "redis.call('JOB.TAKE', 'QUEUES', 'q' .. i) end",
          "0", std::to_string(queue_count)});
  REQUIRE(writer("WAIT 1 0") == "1");
  replica.advance(60s);
  auto client = replica.connect();
  const auto count_active_jobs = [&] {
    return client({"EVAL",
                   "local n = 0 for i = 1, ARGV[1] do "
                   "n = n + #redis.call('JOB.LIST', 'q' .. i, 'active')[2] end return n",
                   "0", std::to_string(queue_count)});
  };
  REQUIRE(client("REPLICAOF NO ONE") == "OK");
  replica.advance(4s);
  CHECK(count_active_jobs() == std::to_string(queue_count));
  const std::string offset = client.get_info("master_repl_offset");
  replica.advance(2s);
  CHECK(client.get_info("master_repl_offset") != offset);
  CHECK(count_active_jobs() == "0");
}

TEST_CASE("readers, watchers, subscribers and functions work on a replica", "[replica]") {
  test_server leader{{"notify-keyspace-events", "Eg"}};
  test_server replica;
  test_server second;
  start_following(replica, leader);
  start_following(second, replica);
  auto writer = leader.connect();
  const test_server& selected = GENERATE(true, false) ? replica : second;
  auto reader = selected.connect();

  reader.send("XREAD BLOCK 0 STREAMS s $");
  selected.wait_until_blocked(1);
  writer("XADD s 1-1 a b");
  CHECK(reader.read() == R"([["s", [["1-1", ["a", "b"]]]]])");

  reader("WATCH k");
  writer("SET k 1");
  check_replica_matches(leader, selected);
  check_replies(reader, {{"MULTI", "OK"}, {"GET k", "QUEUED"}, {"EXEC", "nil"}});

  for (const int version : {1, 2}) {
    writer({"FUNCTION", "LOAD", "REPLACE",
            fmt::format("#!lua name=l\nredis.register_function{{function_name='f', "
                        "callback=function() return {} end, flags={{'no-writes'}}}}",
                        version)});
    check_replica_matches(leader, selected);
    CHECK(reader("FCALL f 0") == std::to_string(version));
  }

  reader("SUBSCRIBE news");
  writer("PUBLISH news hello");
  CHECK(reader.read() == R"(["message", "news", "hello"])");
  reader("SUBSCRIBE __keyevent@0__:del");
  wait_until("an event", [&] {
    writer("SET k 1");
    writer("DEL k");
    return reader.has_input();
  });
  CHECK(reader.read() == R"(["message", "__keyevent@0__:del", "k"])");
}

TEST_CASE("only the leader expires keys and fires timers, until a replica is promoted",
          "[replica]") {
  test_server leader;
  test_server replica;
  start_following(replica, leader);
  auto writer = leader.connect();
  auto reader = replica.connect();
  writer("SET brief 1 PX 100");
  writer("JOB.ADD mail later DELAY 100");
  writer("WAIT 1 0");
  replica.advance(10s);
  CHECK(reader("GET brief") == "nil");
  CHECK(reader("DBSIZE") == "2");
  CHECK(reader.get_info("master_repl_offset") == writer.get_info("master_repl_offset"));

  CHECK(reader("REPLICAOF NO ONE") == "OK");
  replica.advance(1s);
  CHECK(reader("DBSIZE") == "1");
  CHECK_THAT(reader("JOB.TAKE QUEUES mail"), contains("later"));

  // The old leader discards its unreplicated writes and unblocks its blocked writers.
  writer("SET stray 1");
  auto blocked_client = leader.connect();
  blocked_client.send("BLPOP list 0");
  leader.wait_until_blocked(1);
  leader.advance(11s);
  start_following(leader, replica);
  CHECK_THAT(blocked_client.read(), starts_with("-UNBLOCKED"));
  check_replica_matches(replica, leader);
  CHECK(writer("GET stray") == "nil");
}

TEST_CASE("a replica authenticates, and reports an authentication failure", "[replica]") {
  test_server leader{{"requirepass", "secret"}};
  test_server replica{{"replicaof", fmt::format("localhost {}", leader.port())},
                      {"replica-serve-stale-data", "no"}};
  auto reader = replica.connect();
  wait_until("the replication error",
             [&] { return reader.call("INFO replication").text.contains("_error:"); });
  CHECK_THAT(reader("GET k"), starts_with("-MASTERDOWN"));
  reader("CONFIG SET masterauth secret");
  wait_for_link(replica);
  CHECK(reader("GET k") == "nil");
  check_replies(reader, {{"REPLICAOF localhost 0", "-ERR Invalid master port"},
                         {"FAILOVER", "-ERR FAILOVER needs a group; see --etcd and --shard"}});
}

TEST_CASE("a replica that reads nothing costs the leader a bounded amount", "[replica]") {
  test_server leader{{"appendonly", "yes"}, {"appendfsync", "no"}, {"repl-backlog-size", "1mb"}};
  auto stalled_replica = leader.connect();
  stalled_replica.send("REPL.FOLLOW 127.0.0.1 1 99 16 0 0 0 0");
  auto writer = leader.connect();
  wait_until("the replica", [&] { return writer.get_info("connected_slaves") == "1"; });
  const std::string value(1 << 20, 'x');
  for (int i = 0; i < 60; ++i)
    REQUIRE(writer({"SET", "k", value}) == "OK");
  CHECK(std::stoll(writer.get_info("used_memory")) < 30 << 20);
  for (int i = 0; i < 60; ++i)
    writer({"PUBLISH", "news", value});
  wait_until("the replica to be disconnected",
             [&] { return writer.get_info("connected_slaves") == "0"; });
}

} // namespace
} // namespace troupe::replica_test
