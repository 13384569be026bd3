// Tests with the [etcd] tag need etcd, and run only when that tag is selected.

#include "cluster/process_group.hpp"
#include "support/script.hpp"

#include <fmt/format.h>

#include <atomic>
#include <csignal>
#include <thread>

namespace troupe::failover_test {
namespace {

/// Pushes increasing numbers to the current leader, trying each member's address in order.
class background_writer {
public:
  explicit background_writer(const process_group& group)
      : thread_([this, &group](const std::stop_token& stop) {
          for (std::size_t attempt = 0; !stop.stop_requested(); ++attempt)
            push_to(group.members[attempt % group.members.size()].port, stop);
        }) {}

  void wait_for_more_writes() const {
    wait_until("50 more acknowledged writes", [this, target_count = acknowledged_count_ + 50] {
      return acknowledged_count_ >= target_count;
    });
  }
  void stop() { thread_ = {}; }

  // Read these only after `stop`.
  std::vector<std::string> acknowledged;
  std::vector<std::string> errors;

private:
  void push_to(std::uint16_t port, const std::stop_token& stop) {
    try {
      test_client client{port};
      while (!stop.stop_requested() &&
             (is_leader_ || (is_leader_ = client.get_info("role") == "master"))) {
        const std::string number = std::to_string(++last_number_);
        if (const test_reply reply = client.call("RPUSH list " + number); reply.is_error()) {
          errors.push_back(reply.text);
          break;
        }
        acknowledged.push_back(number);
        ++acknowledged_count_;
      }
    } catch (const std::exception&) {
      is_leader_ = false;
    }
    is_leader_ = false;
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
  }

  int last_number_ = 0;
  bool is_leader_ = false;
  std::atomic<int> acknowledged_count_ = 0;
  std::jthread thread_;
};

void check_has_acknowledged_writes(const member_process& member, const background_writer& writer) {
  std::vector<std::string> stored;
  wait_until("LRANGE to succeed", [&] {
    const test_reply reply = member.connect().call("LRANGE list 0 -1");
    stored = reply.get_texts();
    return !reply.is_error();
  });
  CHECK(std::ranges::includes(
      stored, writer.acknowledged, {}, [](auto& n) { return std::stoi(n); },
      [](auto& n) { return std::stoi(n); }));
}

TEST_CASE("no acknowledged write is lost as one leader after another is killed", "[.][etcd]") {
  etcd_process etcd;
  process_group group{etcd.url(), 3};
  background_writer writer{group};
  for (int round = 0; round < 3; ++round) {
    writer.wait_for_more_writes();
    member_process& old_leader = group.wait_for_leader();
    old_leader.kill();
    writer.wait_for_more_writes();
    old_leader.start();
    group.wait_until_in_sync(3);
  }
  for (member_process& member : group.members)
    member.kill();
  for (member_process& member : group.members)
    member.start();
  writer.wait_for_more_writes();
  writer.stop();
  group.wait_until_in_sync(3);
  for (const member_process& member : group.members)
    check_has_acknowledged_writes(member, writer);
}

TEST_CASE("leases, tokens, unique keys and cron carry over to the next leader", "[.][etcd]") {
  etcd_process etcd;
  process_group group{etcd.url(), 3};
  auto client = group.wait_for_leader().connect();
  client("JOB.ADD mail taken LEASE 600000");
  const test_reply taken = client.call("JOB.TAKE QUEUES mail");
  const std::string unique_job_id = client("JOB.ADD reports first UNIQUE daily");
  REQUIRE(client("JOB.ADD later soon DELAY 2000").front() == '"');
  REQUIRE_FALSE(client.call({"CRON.SET", "ticks", "each", "* * * * * *", "tick"}).is_error());
  group.wait_for_leader().kill();

  client = group.wait_for_leader().connect();
  CAPTURE(taken.str());
  const test_reply& job = taken.items.at(0);
  CHECK_FALSE(
      client.call({"JOB.ACK", "mail", job.items.at(1).text, job.items.at(2).text}).is_error());
  CHECK(client("JOB.ADD reports second UNIQUE daily") == unique_job_id);
  CHECK_THAT(client("JOB.TAKE BLOCK 0 QUEUES later"), contains("soon"));
  client("JOB.TAKE COUNT 1000 QUEUES ticks");
  const test_reply tick = client.call("JOB.TAKE BLOCK 0 QUEUES ticks").items.at(0);
  CHECK(tick.items.at(2).integer() > job.items.at(2).integer());
}

TEST_CASE("a paused leader acknowledges nothing and serves no stale read when it resumes",
          "[.][etcd]") {
  etcd_process etcd;
  process_group group{etcd.url(), 3};
  member_process& old_leader = group.wait_for_leader();
  auto reader = old_leader.connect();
  auto writer = old_leader.connect();
  check_replies(reader, {{"SET k old", "OK"}});
  writer("PING");
  old_leader.set_paused(true);
  CHECK(group.wait_for_leader().connect()("SET k new") == "OK");
  reader.send("GET k");
  writer.send("SET lost 1");
  old_leader.set_paused(false);
  CHECK(read_reply_or_closed(reader) != R"("old")");
  CHECK(read_reply_or_closed(writer) != "OK");
  group.wait_until_in_sync(3);
  auto new_client = old_leader.connect();
  check_replies(new_client,
                {{"MGET k lost", R"(["new", nil])"},
                 {"SET k 3", "-READONLY You can't write against a read only replica."}});
}

TEST_CASE("a write that reached no replica is visible to no client, and is discarded",
          "[.][etcd]") {
  etcd_process etcd;
  process_group group{etcd.url(), 3};
  member_process& old_leader = group.wait_for_leader();
  std::array replicas{&group.get_replica(0), &group.get_replica(1)};
  auto writer = old_leader.connect();
  auto reader = old_leader.connect();
  for (member_process* replica : replicas)
    replica->kill();
  writer.send("SET tail 1");
  wait_until("the leader to apply the write",
             [&] { return old_leader.info("db0").starts_with("keys=1"); });
  reader.send("GET tail");
  CHECK(read_reply_or_closed(writer) == "closed");
  CHECK(read_reply_or_closed(reader) != R"("1")");
  CHECK_THAT(old_leader.connect()("SET more 1"), starts_with("-CLUSTERDOWN"));

  old_leader.kill();
  for (member_process* replica : replicas)
    replica->start();
  CHECK(group.wait_for_leader().connect()("SET kept 1") == "OK");
  old_leader.start();
  group.wait_until_in_sync(3);
  CHECK(old_leader.connect()("MGET tail kept") == R"([nil, "1"])");
}

TEST_CASE("a replica delays a read of a record until it is committed", "[.][etcd]") {
  etcd_process etcd;
  process_group group{etcd.url(), 3, {"--min-copies", "3"}};
  member_process& fast_replica = group.get_replica(0);
  member_process& paused_replica = group.get_replica(1);
  auto writer = group.wait_for_leader().connect();
  auto reader = fast_replica.connect();
  CHECK(reader("GET k") == "nil");
  paused_replica.set_paused(true);
  writer.send("SET k 1");
  wait_until("the write to be applied",
             [&] { return fast_replica.info("db0").starts_with("keys=1"); });
  reader.send("GET k");
  fast_replica.info("role");
  CHECK_FALSE(reader.has_input());
  CHECK_FALSE(writer.has_input());
  paused_replica.set_paused(false);
  CHECK(writer.read() == "OK");
  CHECK(reader.read() == R"("1")");
}

TEST_CASE("a planned leadership transfer fails no write, nor does stopping the leader",
          "[.][etcd]") {
  etcd_process etcd;
  process_group group{etcd.url(), 3};
  background_writer writer{group};
  for (int round = 0; round < 4; ++round) {
    writer.wait_for_more_writes();
    member_process& target = group.get_replica(round % 2);
    CHECK_THAT(target.connect()("FAILOVER"), contains("replica"));
    CHECK(group.wait_for_leader().connect()(fmt::format("FAILOVER TO 127.0.0.1 {}", target.port)) ==
          "OK");
    CHECK(&group.wait_for_leader() == &target);
    group.wait_until_in_sync(3);
  }
  member_process& stopped = group.wait_for_leader();
  stopped.process->signal(SIGTERM);
  CHECK(stopped.process->wait() == 0);
  stopped.kill();
  writer.wait_for_more_writes();
  writer.stop();
  CHECK(writer.errors == std::vector<std::string>{});
  // An unacknowledged write was not executed, so retrying it is safe.
  CHECK(group.wait_for_leader().connect().call("LRANGE list 0 -1").get_texts() ==
        writer.acknowledged);
  CHECK(group.wait_for_leader().info("repl_snapshots_received") <= "1");
}

TEST_CASE("a leadership transfer that times out or is aborted keeps the current leader",
          "[.][etcd]") {
  etcd_process etcd;
  process_group group{etcd.url(), 2, {"--failover-timeout", "60000"}};
  member_process& leader = group.wait_for_leader();
  member_process& replica = group.get_replica();
  auto writer = leader.connect();
  auto publisher = leader.connect();
  auto admin = leader.connect();
  CHECK_THAT(admin("CONFIG SET appendfsync everysec"), contains("appendfsync always"));
  replica.set_paused(true);
  writer.send("SET k 1");
  wait_until("the write to be applied", [&] { return leader.info("db0").starts_with("keys=1"); });
  CHECK(admin("FAILOVER TIMEOUT 1") == "-ERR FAILOVER timed out; this node still leads");

  admin.send("FAILOVER TIMEOUT 60000");
  wait_until("the failover to start",
             [&] { return leader.info("master_failover_state") != "no-failover"; });
  publisher.send("PUBLISH news hello");
  CHECK(leader.connect()("FAILOVER") == "-ERR FAILOVER already in progress.");
  CHECK_FALSE(publisher.has_input());
  CHECK(leader.connect()("FAILOVER ABORT") == "OK");
  CHECK(admin.read() == "-ERR FAILOVER was aborted; this node still leads");
  CHECK(publisher.read() == "0");
  replica.set_paused(false);
  CHECK(writer.read() == "OK");
  CHECK(writer("INCR k") == "2");
}

TEST_CASE("a node that has lost its disk is not promoted, without FAILOVER TAKEOVER", "[.][etcd]") {
  etcd_process etcd;
  process_group group{etcd.url(), 2};
  member_process& old_leader = group.wait_for_leader();
  member_process& erased_node = group.get_replica();
  old_leader.connect()("SET k 1");
  old_leader.kill();
  erased_node.kill();
  std::filesystem::remove_all(erased_node.data_directory.path());
  erased_node.start();
  member_process& new_node =
      group.members.emplace_back(std::vector<std::string>{"--etcd", etcd.url(), "--shard", "main"});
  CHECK_THAT(erased_node.connect()("GET k"), starts_with("-MASTERDOWN"));
  CHECK(new_node.info("group_epoch") == "1");
  SECTION("the member with the data restarts") {
    old_leader.start();
    wait_until("the takeover", [&] { return old_leader.connect()("FAILOVER TAKEOVER") == "OK"; });
    CHECK(&group.wait_for_leader() == &old_leader);
    CHECK(old_leader.connect()("GET k") == R"("1")");
  }
  SECTION("the member with the data stays down") {
    CHECK(erased_node.connect()("FAILOVER TAKEOVER") == "OK");
    CHECK(group.wait_for_leader().connect()("GET k") == "nil");
    old_leader.start();
    wait_until("the leader to be rejected", [&] {
      return old_leader.info("master_link_error").ends_with("empty data directory");
    });
  }
}

TEST_CASE("settings that would break a group's guarantees are rejected", "[cluster]") {
  const auto [flags, expected_error] = GENERATE(table<std::vector<std::string>, std::string>(
      {{{"--etcd", "http://127.0.0.1:1"}, "go together"},
       {{"--cluster-enabled", "yes"}, "needs --etcd and --shard"},
       {{"--etcd", "127.0.0.1:1", "--shard", "a"}, "is not a URL"},
       {{"--etcd", "http://127.0.0.1:1", "--shard", "a/b"}, "--shard takes"},
       {{"--etcd", "http://127.0.0.1:1", "--shard", "a"}, "appendonly yes"},
       {{"--etcd", "http://127.0.0.1:1", "--shard", "a", "--replicaof", "127.0.0.1", "1"},
        "cannot go with"}}));
  CHECK_THROWS_WITH(server_process{flags}, contains(expected_error));
}

} // namespace
} // namespace troupe::failover_test
