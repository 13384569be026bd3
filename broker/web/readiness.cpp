#include "broker/web/readiness.hpp"

#include "broker/commands/cluster/replication_report.hpp"
#include "broker/commands/server_services.hpp"
#include "broker/replication/replication.hpp"
#include "broker/sharding/sharding.hpp"

namespace troupe {

namespace {

constexpr command_spec read_command{.flags = flag::read};

bool is_streaming(const leader_link* link) {
  return link != nullptr && link->get_stage() == leader_link::stage::streaming;
}

/// Returns an empty string if the server is ready.
std::string_view get_unready_reason(const server_services& services, readiness_kind kind) {
  const replication& replication_state = services.replicator;
  if (services.state.is_stopping)
    return "stopping";
  if (services.keyspace.is_loading())
    return "loading the data";
  if (services.scripts.get_running_script() != nullptr)
    return "busy with a script";
  if (services.admission.role != nullptr && !services.admission.role->admit(read_command))
    return replication_state.is_leader() ? "leader, without enough replicas"
                                         : "replica, not in sync with a leader";
  if (services.cluster != nullptr && services.cluster->registry.slots().empty())
    return "the slots are not laid out";
  if (replication_state.is_leader())
    return replication_state.is_transferring_leadership() ? "leader, handing over" : "";
  if (!is_streaming(replication_state.link()) && get_last_position(services) == 0)
    return "replica, without its leader's data";
  return kind == readiness_kind::writes ? "replica, which takes no writes" : "";
}

std::string describe_role(const server_services& services) {
  const leader_link* link = services.replicator.link();
  if (services.replicator.is_leader())
    return "leader";
  if (!is_streaming(link))
    return "replica, without a link to its leader";
  return fmt::format("replica, {} records behind", count_lag_records(services));
}

} // namespace

http_response get_readiness(const server_services& services, readiness_kind kind) {
  if (const std::string_view reason = get_unready_reason(services, kind); !reason.empty())
    return {http_status::unavailable, fmt::format("{}\n", reason)};
  return {.body = fmt::format("ok: {}\n", describe_role(services))};
}

} // namespace troupe
