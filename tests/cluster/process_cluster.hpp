#pragma once

#include "cluster/process_group.hpp"
#include "support/catch.hpp"

#include <fmt/format.h>

namespace troupe {

/// Two shards that share one etcd. After `assign_slots`, `low` owns the key "b" (slot 3300), and
/// `high` owns "a" (15495) and "d" (11298).
struct process_cluster {
  /// Waits until every running node satisfies `condition`.
  void wait_on_all_nodes(std::string_view description,
                         const std::function<bool(test_client&)>& condition) {
    for (const process_group* shard : {&low, &high})
      for (const member_process& member : shard->members)
        if (member.process) {
          test_client node = member.connect();
          wait_until(description, [&] { return condition(node); });
        }
  }

  void assign_slots() {
    REQUIRE(low.get_replica().connect()("CLUSTER CREATE low high") == "OK");
    wait_on_all_nodes("the slot map", [&](test_client& node) {
      const test_reply slots = node.call("CLUSTER SLOTS");
      return slots.items.size() == 2 && slots.items[0].items.size() == 2 + low.members.size() &&
             slots.items[1].items.size() == 2 + high.members.size();
    });
  }

  /// The nodes authenticate to each other with only the permissions that the manual lists.
  static std::vector<std::string> make_flags(const std::string& shard) {
    const std::string peer = "peer on >passw0rd +repl.follow +repl.ack +repl.probe +failover "
                             "+repl.slots +repl.publish +ping";
    return {"--shard", shard,          "--cluster-enabled", "yes",    "--masteruser",
            "peer",    "--masterauth", "passw0rd",          "--user", peer};
  }

  etcd_process etcd;
  process_group low{etcd.url(), 2, make_flags("low")};
  process_group high{etcd.url(), 3, make_flags("high")};
};

inline std::string format_moved_error(const member_process& node, int slot) {
  return fmt::format("-MOVED {} 127.0.0.1:{}", slot, node.port);
}

} // namespace troupe
