#include "broker/commands/cluster/leader_changes.hpp"

#include "broker/failover/replica_group.hpp"
#include "broker/replication/peer_link.hpp"
#include "broker/session/client.hpp"

namespace troupe {

namespace {

/// The time that the replicas have to reach the leader's last log position.
constexpr std::chrono::milliseconds catch_up_timeout{5000};

} // namespace

std::expected<void, error> require_group(const command_spec& spec, const replica_group* group) {
  if (group != nullptr)
    return {};
  return make_error("{} needs a group; see --etcd and --shard",
                    spec.name.substr(0, spec.name.find(' ')));
}

std::expected<void, error> request_leadership_transfer(client& caller, const options& settings,
                                                       replica_group& group, peer_calls& peers,
                                                       const std::optional<node_address>& to) {
  if (group.is_leader()) {
    TRY(group.transfer_leadership(to, catch_up_timeout));
    group.get_service()->set_transfer_caller(caller.defer_reply(), caller.id);
    return {};
  }
  const std::optional<node_address> leader = group.get_view().leader;
  if (!leader)
    return error{"the group has no leader yet"};
  std::vector<std::string> args{"FAILOVER", "TIMEOUT", std::to_string(catch_up_timeout.count())};
  if (to)
    args.insert(args.end(), {"TO", to->host, std::to_string(to->port)});
  const std::chrono::milliseconds election_timeout{settings.failover_timeout_ms};
  peers.call(*leader, args, 2 * catch_up_timeout + election_timeout,
             [reply = caller.defer_reply()](const std::expected<void, error>& result) {
               reply.send(result);
             });
  return {};
}

} // namespace troupe
