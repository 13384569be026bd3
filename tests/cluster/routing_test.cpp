// Tests of which requests a cluster node serves and which it redirects.

#include "broker/sharding/key_slot.hpp"
#include "cluster/process_cluster.hpp"
#include "support/native_client.hpp"
#include "support/script.hpp"

namespace troupe::routing_test {
namespace {

constexpr const char* cross_slot_error = "-CROSSSLOT Keys in request don't hash to the same slot";

void check_redirections(process_cluster& cluster) {
  const std::string moved_to_low = format_moved_error(cluster.low.wait_for_leader(), 3300);
  const std::string moved_to_high = format_moved_error(cluster.high.wait_for_leader(), 15495);
  auto leader = cluster.high.wait_for_leader().connect();
  check_replies(leader, {{"SET a 1", "OK"},
                         {"GET b", moved_to_low},
                         {"SET x{b}y 1", moved_to_low},
                         {"JOB.ADD b payload", moved_to_low},
                         {"JOB.TAKE BLOCK 0 QUEUES b", moved_to_low},
                         {"XREAD STREAMS b 0", moved_to_low},
                         {"WATCH b", moved_to_low},
                         {"SSUBSCRIBE b", moved_to_low},
                         {"EVAL return 1 b", moved_to_low},
                         {"DBSIZE", "1"}});
  auto replica = cluster.high.get_replica().connect();
  check_replies(replica, {{"GET a", moved_to_high}, {"READONLY", "OK"}});
  wait_until("a read at a replica", [&] { return replica("GET a") == R"("1")"; });
  check_replies(replica, {{"SET a 2", moved_to_high},
                          {"SPUBLISH a hello", moved_to_high},
                          {"GET b", moved_to_low},
                          {"READWRITE", "OK"},
                          {"GET a", moved_to_high}});
  CHECK_THAT(replica("FLUSHALL"), starts_with("-READONLY"));
}

void check_one_slot(test_client& node) {
  check_replies(node, {{"MSET a 1 d 2", cross_slot_error},
                       {"MSET {a}1 1 {a}2 2", "OK"},
                       {"RENAME {a}1 d", cross_slot_error},
                       {"ZUNIONSTORE {a}z 2 {a}y d", cross_slot_error},
                       {"SORT {a}list STORE d", cross_slot_error},
                       {"SORT {a}list BY {a}weight:* GET #", "[]"},
                       {"JOB.ADD {a}parents work ID first", R"("first")"},
                       {"JOB.ADD d work AFTER {a}parents first", cross_slot_error},
                       {"JOB.ADD {a}children work ID next AFTER {a}parents first", R"("next")"},
                       {"JOB.TAKE QUEUES {a}parents d", cross_slot_error},
                       {"QUEUE.CONFIG {a}parents EVENTS d", cross_slot_error},
                       {"QUEUE.CONFIG {a}parents EVENTS {a}events", "OK"},
                       {"EXISTS d", "0"}});
  CHECK(node({"QUEUE.CONFIG", "{a}parents", "EVENTS", ""}) == "OK");
  CHECK_THAT(node("SORT {a}list BY weight:*"), contains("denied in Cluster mode"));
}

void check_one_database(test_client& node) {
  check_replies(node, {{"SELECT 0", "OK"},
                       {"SELECT 1", "-ERR SELECT is not allowed in cluster mode"},
                       {"MOVE a 1", "-ERR MOVE is not allowed in cluster mode"},
                       {"SWAPDB 0 1", "-ERR SWAPDB is not allowed in cluster mode"},
                       {"COPY a {a}c DB 1",
                        "-ERR Copying to another database is not allowed in cluster mode"},
                       {"COPY a {a}c DB 0", "1"}});
  CHECK_THAT(node("EVAL redis.call('SELECT',1) 0"), contains("not allowed in cluster mode"));
}

void check_transactions(process_cluster& cluster, test_client& node) {
  const std::string moved_to_low = format_moved_error(cluster.low.wait_for_leader(), 3300);
  check_replies(node, {{"MULTI", "OK"},
                       {"SET a 5", "QUEUED"},
                       {"SET d 5", "QUEUED"},
                       {"EXEC", cross_slot_error},
                       {"MULTI", "OK"},
                       {"SET a 5", "QUEUED"},
                       {"SET b 5", moved_to_low},
                       {"EXEC", "-EXECABORT Transaction discarded because of previous errors."},
                       {"MULTI", "OK"},
                       {"INCR a", "QUEUED"},
                       {"INCR {a}n", "QUEUED"},
                       {"EXEC", "[2, 1]"}});
  native_client native{cluster.high.wait_for_leader().port};
  CHECK_THAT(native.read_result(native.send_transaction({"SET a 5", "SET d 5"})),
             starts_with("-[CROSSSLOT, "));
  CHECK(native.read_result(native.send_transaction({"SET b 5", "SET {b}1 5"})) ==
        fmt::format("-[MOVED, 3300 127.0.0.1:{}], {{executed: false, cause: MOVED}}",
                    cluster.low.wait_for_leader().port));
  CHECK(native.read_result(native.send_transaction({"INCR a", "INCR {a}n"})) == "[3, 2]");
}

void check_scripts(test_client& node) {
  CHECK(node("EVAL return 2 a d") == cross_slot_error);
  CHECK(node({"EVAL", "return redis.call('INCR', '{a}undeclared')", "1", "a"}) == "1");
  CHECK_THAT(node("EVAL redis.call('SET','b',1) 1 a"), contains("non local key"));
  CHECK_THAT(node("EVAL redis.call('MSET','a',1,'d',1) 1 a"), contains("the same slot"));
  const std::string cross_slot_script = "return redis.call('INCR', 'd')";
  CHECK_THAT(node({"EVAL", "#!lua\n" + cross_slot_script, "1", "a"}), contains("the same slot"));
  CHECK(node({"EVAL", "#!lua flags=allow-cross-slot-keys\n" + cross_slot_script, "1", "a"}) == "1");
  CHECK(node({"EVAL", cross_slot_script, "1", "a"}) == "2");
  CHECK_THAT(node({"EVAL", "#!lua flags=no-cluster\nreturn 1", "0"}), contains("no-cluster"));
}

TEST_CASE("a key's slot is the one that Redis Cluster gives it", "[sharding]") {
  CHECK(get_key_slot("123456789") == 0x31C3);
  CHECK(get_key_slot("") == 0);
  CHECK(get_key_slot("{user1000}.following") == get_key_slot("user1000"));
  CHECK(get_key_slot("foo{}{bar}") != get_key_slot("bar"));
  CHECK(get_key_slot("foo{{bar}}zap") == get_key_slot("{bar"));
  CHECK(get_key_slot("foo{bar}{zap}") == get_key_slot("bar"));
  CHECK_FALSE(find_hash_tag("}a{"));
}

// These checks share one cluster, which takes seconds to start.
TEST_CASE("a node serves requests for one of its own slots, and redirects others",
          "[.][etcd][sharding]") {
  process_cluster cluster;
  cluster.assign_slots();
  check_redirections(cluster);
  auto node = cluster.high.wait_for_leader().connect();
  check_one_slot(node);
  check_one_database(node);
  check_transactions(cluster, node);
  check_scripts(node);
}

TEST_CASE("redirections follow a leadership transfer and a failover", "[.][etcd][sharding]") {
  process_cluster cluster;
  cluster.assign_slots();
  member_process& first = cluster.high.wait_for_leader();
  member_process& second = cluster.high.get_replica();
  auto writer = first.connect();
  auto worker = first.connect();
  auto other_shard_client = cluster.low.wait_for_leader().connect();
  CHECK(writer("SET a 1") == "OK");
  worker.send("BLPOP {a}list 0");
  wait_until("the worker to wait", [&] { return first.info("blocked_clients") == "1"; });

  CHECK(writer("CLUSTER FAILOVER") == "-ERR You should send CLUSTER FAILOVER to a replica");
  CHECK(second.connect()("CLUSTER FAILOVER") == "OK");
  CHECK_THAT(worker.read(), starts_with("-CLUSTERDOWN"));
  CHECK(writer("INCR a") == format_moved_error(second, 15495));
  CHECK(second.connect()("INCR a") == "2");

  cluster.high.wait_until_in_sync(3);
  second.kill();
  CHECK(other_shard_client("SET b 1") == "OK");
  const member_process& third = cluster.high.wait_for_leader();
  CHECK(third.connect()("INCR a") == "3");
  cluster.wait_on_all_nodes("the new leader", [&](test_client& node) {
    return node.call("CLUSTER SLOTS").items.at(1).items.at(2).items.at(1).integer() == third.port;
  });
  CHECK(other_shard_client("GET a") == format_moved_error(third, 15495));
}

TEST_CASE("a message reaches the subscribers on every node, once and in order",
          "[.][etcd][sharding]") {
  process_cluster cluster;
  cluster.assign_slots();
  std::vector<test_client> subscribers;
  std::vector<test_client> publishers;
  for (const process_group* shard : {&cluster.low, &cluster.high})
    for (const member_process& member : shard->members) {
      subscribers.emplace_back(member.port)("SUBSCRIBE news");
      publishers.emplace_back(member.port);
    }
  const std::vector<std::string> messages{"first", std::string(200'000, 'x'), "", "la\r\nst"};
  for (test_client& publisher : publishers) {
    for (const std::string& message : messages)
      CHECK(publisher({"PUBLISH", "news", message}) == "1");
    for (test_client& subscriber : subscribers)
      for (const std::string& message : messages)
        CHECK((read_reply(subscriber).items.at(2).text == message));
  }

  auto shard_subscriber = cluster.high.get_replica().connect();
  shard_subscriber("SSUBSCRIBE a");
  cluster.high.wait_for_leader().connect()("SPUBLISH a hello");
  CHECK(shard_subscriber.read() == R"(["smessage", "a", "hello"])");
  for (test_client& subscriber : subscribers)
    CHECK(subscriber("PING") == R"(["pong", ""])");
}

} // namespace
} // namespace troupe::routing_test
