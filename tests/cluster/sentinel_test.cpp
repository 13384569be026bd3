// Tests of leader discovery through the Sentinel commands.

#include "cluster/process_group.hpp"
#include "support/native_client.hpp"
#include "support/script.hpp"

#include <fmt/format.h>

#include <set>

namespace troupe::sentinel_test {
namespace {

constexpr const char* get_leader_command = "SENTINEL GET-MASTER-ADDR-BY-NAME main";

void wait_for_leader_address(const member_process& queried_node, const member_process& leader) {
  wait_until("the leader's address", [&] {
    return queried_node.connect()(get_leader_command) ==
           fmt::format(R"(["127.0.0.1", "{}"])", leader.port);
  });
}

/// Returns the ports of the `nodes` whose flags equal `flags`.
std::set<std::int64_t> get_ports_with_flags(std::string_view flags, const test_reply& nodes) {
  std::set<std::int64_t> ports;
  for (const test_reply& node : nodes.items)
    if (node.at("flags").text == flags)
      ports.insert(node.at("port").integer());
  return ports;
}

TEST_CASE("any member of a group replies as a Sentinel", "[.][etcd][sentinel]") {
  etcd_process etcd;
  process_group group{etcd.url(), 3};
  const member_process& leader = group.wait_for_leader();
  const std::set<std::int64_t> replicas{group.get_replica(0).port, group.get_replica(1).port};
  for (const member_process& member : group.members) {
    auto client = member.connect();
    wait_until("the replicas", [&] {
      return get_ports_with_flags("slave", client.call("SENTINEL REPLICAS main")) == replicas;
    });
    wait_for_leader_address(member, leader);
    CHECK(get_ports_with_flags("master", client.call("SENTINEL MASTERS")) ==
          std::set<std::int64_t>{leader.port});
    CHECK(client.call("SENTINEL MASTER main").at("num-other-sentinels").text == "2");
    std::set<std::int64_t> others = replicas;
    others.insert(leader.port);
    others.erase(member.port);
    CHECK(get_ports_with_flags("sentinel", client.call("SENTINEL SENTINELS main")) == others);
    CHECK(client.call("SENTINEL MYID").text == member.info("group_node"));
    CHECK_THAT(client("SENTINEL CKQUORUM main"), starts_with("OK 3 usable"));
    check_replies(client, {{"SENTINEL GET-MASTER-ADDR-BY-NAME other", "nil"},
                           {"SENTINEL MASTER other", "-ERR No such master with that name"}});
    CHECK_THAT(client("SENTINEL MONITOR a 127.0.0.1 1 2"), contains("is not supported"));
  }

  auto client = leader.connect();
  check_replies(client, {{"SELECT 15", "OK"},
                         {"MSET a 1 b 2", "OK"},
                         {"MOVE a 3", "1"},
                         {"CLUSTER SLOTS", "-ERR This instance has cluster support disabled"}});

  member_process& failed_replica = group.get_replica();
  failed_replica.kill();
  wait_until("the loss of a replica", [&] {
    return !get_ports_with_flags("slave", client.call("SENTINEL REPLICAS main"))
                .contains(failed_replica.port);
  });
}

TEST_CASE("every member announces a new leader, and subscribers stay connected",
          "[.][etcd][sentinel]") {
  etcd_process etcd;
  process_group group{etcd.url(), 3};
  member_process& first = group.wait_for_leader();
  member_process& second = group.get_replica(0);
  member_process& third = group.get_replica(1);
  std::vector<test_client> subscribers;
  for (const member_process* member : {&first, &third, &second}) {
    wait_for_leader_address(*member, first);
    subscribers.emplace_back(member->port)("SUBSCRIBE +switch-master news");
    subscribers.back().read();
  }
  const auto check_received = [&](const std::string& channel, const std::string& message) {
    for (test_client& subscriber : subscribers)
      CHECK(read_reply(subscriber).get_texts() ==
            std::vector<std::string>{"message", channel, message});
  };
  const auto format_switch_message = [](const member_process& from, const member_process& to) {
    return fmt::format("main 127.0.0.1 {} 127.0.0.1 {}", from.port, to.port);
  };

  auto idle = first.connect();
  idle("PING");
  auto resp3_subscriber = first.connect();
  resp3_subscriber("HELLO 3");
  resp3_subscriber("SUBSCRIBE other");
  native_client native{first.port};
  native("PING");
  CHECK(third.connect()(fmt::format("SENTINEL FAILOVER main TO 127.0.0.1 {}", second.port)) ==
        "OK");
  check_received("+switch-master", format_switch_message(first, second));
  CHECK(idle.was_closed());
  CHECK(resp3_subscriber.was_closed());
  CHECK_THAT(first.connect()("PUBLISH news lost"), starts_with("-READONLY"));
  CHECK_THAT(native("PUBLISH news lost"), starts_with("-[READONLY, "));
  const std::string aborted = native.read_result(native.send_transaction({"SET k v"}));
  CHECK_THAT(aborted,
             starts_with("-[EXECABORT, ") && contains("{executed: false, cause: READONLY}"));
  group.wait_until_in_sync(3);
  CHECK(second.connect()("PUBLISH news hello") == "1");
  check_received("news", "hello");

  subscribers.pop_back();
  second.kill();
  const member_process& next = group.wait_for_leader();
  check_received("+switch-master", format_switch_message(second, next));
  wait_for_leader_address(first, next);
  wait_for_leader_address(third, next);
}

TEST_CASE("members publish Sentinel's events about replicas", "[.][etcd][sentinel]") {
  etcd_process etcd;
  process_group group{etcd.url(), 3};
  const member_process& leader = group.wait_for_leader();
  member_process& replica = group.get_replica();
  auto subscriber = leader.connect();
  wait_until("the replicas", [&] {
    return get_ports_with_flags("slave", subscriber.call("SENTINEL REPLICAS main")).size() == 2;
  });
  subscriber("PSUBSCRIBE *");
  const auto wait_for_event = [&](std::string_view channel, std::uint16_t port) {
    const std::string message =
        fmt::format("slave 127.0.0.1:{0} 127.0.0.1 {0} @ main 127.0.0.1 {1}", port, leader.port);
    std::vector<std::string> event;
    do
      event = read_reply(subscriber).get_texts();
    while (event.at(2) != channel || !event.at(3).contains(std::to_string(port)));
    CHECK(event.at(3) == message);
  };
  replica.kill();
  wait_for_event("+sdown", replica.port);
  replica.start();
  wait_for_event("-sdown", replica.port);
  wait_for_event(
      "+slave",
      group.members.emplace_back(std::vector<std::string>{"--etcd", etcd.url(), "--shard", "main"})
          .port);
}

TEST_CASE("sentinel-port presents a Sentinel, and serves no data", "[.][etcd][sentinel]") {
  etcd_process etcd;
  const std::uint16_t port = find_free_port();
  process_group group{
      etcd.url(), 1, {"--min-copies", "1", "--sentinel-port", std::to_string(port)}};
  test_client client{port};
  CHECK(client.get_info("redis_mode") == "sentinel");
  CHECK(client.call("HELLO").at("mode").text == "sentinel");
  CHECK(client("ROLE") == R"(["sentinel", ["main"]])");
  CHECK(client(get_leader_command) ==
        fmt::format(R"(["127.0.0.1", "{}"])", group.wait_for_leader().port));
  CHECK_THAT(client("SET k v"), contains("unknown command"));
  const test_reply leader = client.call("SENTINEL MASTER main");
  for (const char* field : {"link-pending-commands", "link-refcount", "last-ping-sent",
                            "last-ok-ping-reply", "last-ping-reply", "info-refresh"})
    CHECK(leader.at(field).integer() >= 0);
  CHECK(group.wait_for_leader().info("redis_mode") == "standalone");
  group.wait_for_leader().connect()("CLIENT PAUSE 600000 ALL");
  CHECK(client("PING") == "PONG");
}

TEST_CASE("a partitioned leader disconnects its clients", "[.][etcd][sentinel]") {
  etcd_process etcd;
  process_group group{etcd.url(), 2};
  member_process& leader = group.wait_for_leader();
  member_process& replica = group.get_replica();
  auto worker = leader.connect();
  auto subscriber = leader.connect();
  native_client native{leader.port};
  worker.send("BLPOP list 0");
  const std::uint32_t blocked_request_id = native.send("BLPOP list 0");
  subscriber("SUBSCRIBE news");
  wait_until("both clients to block", [&] { return leader.info("blocked_clients") == "2"; });

  etcd.kill();
  replica.set_paused(true);
  CHECK(worker.was_closed());
  CHECK(subscriber.was_closed());
  CHECK_THAT(native.read_result(blocked_request_id), contains("CLUSTERDOWN"));
  auto client = leader.connect();
  CHECK(client(get_leader_command) == "nil");
  CHECK_THAT(client.call("SENTINEL MASTER main").at("flags").text, contains("s_down"));
  CHECK_THAT(client("SENTINEL CKQUORUM main"), starts_with("-NOQUORUM"));

  replica.set_paused(false);
  wait_for_leader_address(leader, leader);
  CHECK(client("RPUSH list 1") == "1");
  CHECK(client("LLEN list") == "1");
}

TEST_CASE("a single server replies that SENTINEL needs a group", "[sentinel]") {
  const server_process single;
  CHECK(single.connect()(get_leader_command) ==
        "-ERR SENTINEL needs a group; see --etcd and --shard");
}

} // namespace
} // namespace troupe::sentinel_test
