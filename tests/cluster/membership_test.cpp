// Tests of leader eligibility and of how failed nodes are reported. They need etcd.

#include "cluster/process_group.hpp"
#include "support/script.hpp"

#include <fmt/format.h>

namespace troupe::membership_test {
namespace {

TEST_CASE("a node that is down stays listed until it is removed", "[.][etcd]") {
  etcd_process etcd;
  process_group group{etcd.url(), 3};
  const member_process& leader = group.wait_for_leader();
  member_process& failed_node = group.get_replica();
  auto client = leader.connect();
  const auto get_state = [&] { return client.call("CLUSTER STATUS").at("state").text; };
  const std::string forget_command = fmt::format("CLUSTER FORGET 127.0.0.1:{}", failed_node.port);
  wait_until("all nodes to register", [&] {
    return std::ranges::count(etcd.run_etcdctl({"get", "--prefix", "/troupe/shards/main/nodes/"}),
                              '{') == 3;
  });
  CHECK(get_state() == "ok");
  CHECK_THAT(client(forget_command), contains("is up"));

  failed_node.kill();
  wait_until("the node to be reported down",
             [&] { return leader.info("group_nodes_down") == "1"; });
  CHECK(get_state() == "degraded");
  member_process& restarted = group.get_replica(1);
  restarted.kill();
  restarted.start();
  wait_until("the other node to list it", [&] {
    return restarted.info("group_nodes_down") == "1" && restarted.info("group_degraded") == "1";
  });

  const auto run_command = [&](std::vector<std::string> args) {
    args.insert(args.begin(), {get_built_program_path("troupe"), "cluster"});
    args.insert(args.end(), {"--port", std::to_string(leader.port)});
    child_process program{args};
    CHECK(program.wait() == 0);
    return program.output();
  };
  group.wait_until_in_sync(2);
  CHECK_THAT(run_command({"status"}),
             contains(std::to_string(failed_node.port)) && contains("degraded: 1 of the 3 nodes"));
  run_command({"forget", fmt::format("127.0.0.1:{}", failed_node.port)});
  wait_until("the removal", [&] { return get_state() == "ok"; });
}

TEST_CASE("a node with replica-priority 0 does not lead", "[.][etcd]") {
  etcd_process etcd;
  process_group group{etcd.url(), 3};
  member_process& first = group.wait_for_leader();
  member_process& excluded = group.get_replica(0);
  member_process& eligible = group.get_replica(1);
  REQUIRE(excluded.connect()("CONFIG SET replica-priority 0") == "OK");
  wait_until("the priority to be known", [&] {
    return first.connect()("SENTINEL REPLICAS main").contains(R"("slave-priority", "0")");
  });
  CHECK_THAT(first.connect()(fmt::format("FAILOVER TO 127.0.0.1 {}", excluded.port)),
             contains("replica-priority 0"));
  SECTION("the leader dies") {
    first.kill();
  }
  SECTION("the leader is given that priority too") {
    first.connect()("CONFIG SET replica-priority 0");
  }
  wait_until("the next leader", [&] { return &group.wait_for_leader() != &first; });
  CHECK(&group.wait_for_leader() == &eligible);
}

TEST_CASE("a leader that runs a command for longer than failover-timeout stays the leader",
          "[.][etcd]") {
  etcd_process etcd;
  process_group group{etcd.url(), 3, {"--busy-reply-threshold", "0"}};
  const member_process& leader = group.wait_for_leader();
  auto client = leader.connect();
  client("SET k 1");
  wait_until("the nodes to discover each other",
             [&] { return leader.info("uptime_in_seconds") >= "3"; });
  const std::string epoch = client.get_info("group_epoch");
  CHECK(client({"EVAL", "local t = os.clock() while os.clock() - t < 4 do end", "0"}) == "nil");
  CHECK(client("INCR k") == "2");
  CHECK(client.get_info("group_epoch") == epoch);
  CHECK(client.get_info("group_in_sync") == "3");
}

} // namespace
} // namespace troupe::membership_test
