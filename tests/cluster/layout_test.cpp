// Tests of slot assignment and reporting.

#include "broker/sharding/slot_map.hpp"
#include "cluster/process_cluster.hpp"
#include "support/script.hpp"

namespace troupe::layout_test {
namespace {

TEST_CASE("slots are divided evenly, and a stored map must cover each once", "[sharding]") {
  const slot_map map = slot_map::divide(std::vector<std::string>{"a", "b", "c"}).value();
  CHECK(map.get_ranges("b") == std::vector<slot_range>{{5461, 10922}});
  CHECK(map.get_owner(5460) == "a");
  CHECK(map.get_owner(16383) == "c");
  CHECK(slot_map::parse(map.encode()).value() == map);

  const auto is_valid_map = [](int version, int second_first, int second_last) {
    return bool{slot_map::parse(fmt::format(R"({{"version": {}, "ranges": [
        {{"first": 0, "last": 9, "shard": "a"}}, {{"first": {}, "last": {}, "shard": "b"}}]}})",
                                            version, second_first, second_last))};
  };
  CHECK(is_valid_map(2, 10, 16383));
  CHECK_FALSE(is_valid_map(0, 10, 16383));
  CHECK_FALSE(is_valid_map(2, 9, 16383));
  CHECK_FALSE(is_valid_map(2, 11, 16383));
  CHECK_FALSE(is_valid_map(2, 10, 16382));
  CHECK_FALSE(is_valid_map(2, 10, 16384));
  CHECK_FALSE(bool{slot_map::parse("[")});
}

TEST_CASE("slots are assigned once, and every node reports them", "[.][etcd][sharding]") {
  process_cluster cluster;
  const member_process& low = cluster.low.wait_for_leader();
  const member_process& high = cluster.high.wait_for_leader();
  auto client = low.connect();
  check_replies(client, {{"SET b 1", "-CLUSTERDOWN Hash slot not served"},
                         {"CLUSTER SLOTS", "[]"},
                         {"CLUSTER CREATE low absent",
                          "-ERR shard 'absent' has no leader; start its nodes first"},
                         {"CLUSTER CREATE low low", "-ERR shard 'low' is named twice"}});
  CHECK(client.call("CLUSTER STATUS").at("problem").text == "the slots are not laid out yet");
  cluster.assign_slots();
  check_replies(client, {{"CLUSTER CREATE low high",
                          "-ERR the slots are already laid out, and cannot be moved"},
                         {"CLUSTER KEYSLOT x{b}", "3300"},
                         {"SET b 1", "OK"},
                         {"CLUSTER COUNTKEYSINSLOT 3300", "1"},
                         {"CLUSTER GETKEYSINSLOT 3300 5", R"(["b"])"},
                         {"CLUSTER COUNTKEYSINSLOT 16384", "-ERR Invalid slot"}});
  CHECK_THAT(client("CLUSTER SETSLOT 1 STABLE"), contains("is not supported"));

  const std::string high_id = high.connect().call("CLUSTER MYID").text;
  cluster.wait_on_all_nodes("the cluster state to be ok", [](test_client& node) {
    return node.call("CLUSTER STATUS").at("state").text == "ok";
  });
  for (const member_process* queried_node :
       std::array<const member_process*, 2>{&low, &cluster.high.get_replica()}) {
    auto node = queried_node->connect();
    CHECK_THAT(node.call("CLUSTER SLOTS").items.at(1).str(),
               starts_with(fmt::format(R"([8192, 16383, ["127.0.0.1", {}, "{}", []], )", high.port,
                                       high_id)));
    const test_reply shard = node.call("CLUSTER SHARDS").items.at(0);
    CHECK(shard.at("slots").str() == "[8192, 16383]");
    CHECK(shard.at("nodes").items.at(0).at("id").text == high_id);
    CHECK(shard.at("nodes").items.at(2).at("role").text == "replica");
    CHECK(shard.at("nodes").items.at(2).at("health").text == "online");
    const std::string lines = node.call("CLUSTER NODES").text;
    CHECK(std::ranges::count(lines, '\n') == 5);
    CHECK_THAT(lines, contains(fmt::format("{} 127.0.0.1:{}@0 master - 0 0 {} connected 8192-16383",
                                           high_id, high.port, high.info("group_epoch"))));
    CHECK_THAT(lines, contains(fmt::format(":{}@0 myself,", queried_node->port)));
    CHECK(node.call("CLUSTER REPLICAS " + high_id).items.size() == 2);
    CHECK_THAT(node.call("CLUSTER INFO").text,
               starts_with("cluster_state:ok\r\ncluster_slots_assigned:16384\r\n"));
    CHECK(node.get_info("cluster_enabled") == "1");
  }

  cluster.etcd.kill();
  wait_until("group_etcd_status to be down",
             [&] { return low.info("group_etcd_status") == "down"; });
  check_replies(client, {{"INCR b", "2"}, {"GET a", format_moved_error(high, 15495)}});
  CHECK(client.call("CLUSTER SLOTS").items.size() == 2);
  cluster.low.get_replica().kill();
  wait_until("the partitioned node to reject CLUSTER SLOTS",
             [&] { return low.connect()("CLUSTER SLOTS").starts_with("-CLUSTERDOWN"); });
  CHECK(high.connect()("SET a 1") == "OK");
}

TEST_CASE("slots are not assigned in a way that would hide a shard's keys", "[.][etcd][sharding]") {
  const etcd_process etcd;
  const temporary_directory data_directory;
  const std::vector<std::string> persistence_flags{"--appendonly", "yes", "--dir",
                                                   data_directory.path().string()};
  CHECK(server_process{persistence_flags}.connect()("SET a 1") == "OK");
  std::vector<std::string> flags{"--cluster-enabled", "yes", "--min-copies", "1"};
  process_group new_shard{etcd.url(), 1, flags};
  flags.insert(flags.end(), {"--etcd", etcd.url(), "--shard", "old"});
  flags.append_range(persistence_flags);
  const server_process existing_node{flags};
  auto client = existing_node.connect();
  wait_until("the node to be elected", [&] { return client.get_info("group_status") == "up"; });
  check_replies(client,
                {{"CLUSTER CREATE old main",
                  "-ERR shard 'old' cannot take its slots: it holds 1 keys of other slots or "
                  "databases"},
                 {"CLUSTER CREATE main old", "OK"},
                 {"GET a", R"("1")"}});
}

} // namespace
} // namespace troupe::layout_test
