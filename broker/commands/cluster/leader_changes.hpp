#pragma once

#include "broker/config/options.hpp"
#include "store/command/command.hpp"

namespace troupe {

class client;
class peer_calls;
class replica_group;

/// Returns an error that names the command if `group` is null.
std::expected<void, error> require_group(const command_spec& spec, const replica_group* group);

/// Starts a leadership transfer on the group's leader, which may be another node, and replies to
/// `caller` when it has ended.
std::expected<void, error> request_leadership_transfer(client& caller, const options& settings,
                                                       replica_group& group, peer_calls& peers,
                                                       const std::optional<node_address>& to);

} // namespace troupe
