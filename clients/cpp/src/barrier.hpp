#pragma once

#include "router.hpp"

namespace troupe::sdk::detail {

/// Sends a PING to the shard of `routing_source` and waits for its result. By then the handshake is
/// complete and the earlier calls to that shard have run. `on_complete` runs on the I/O thread, so
/// it may read the state of `target`.
value run_barrier(router& target, const call& routing_source, std::function<void()> on_complete);

/// Returns the names of the shards. Throws if there is no connection.
std::vector<std::string> fetch_shard_names(router& target);

/// Returns the server's limits. Throws if there is no authenticated connection to the shard of
/// `routing_request`.
server_limits fetch_limits(router& target, command routing_request);

} // namespace troupe::sdk::detail
