#pragma once
#include "broker/commands/cluster/status_sources.hpp"

#include "store/command/reply_sink.hpp"
#include "store/effects/journal.hpp"

#include <string>
#include <vector>

namespace troupe {

/// The position of the last record in this server's log.
log_position get_last_position(const cluster_status_sources& sources);
/// The number of records by which this server lags. Requires a link to a leader.
std::uint64_t count_lag_records(const cluster_status_sources& sources);

/// The fields of INFO replication. An offset is a position in the log, which counts records.
std::vector<std::pair<std::string, std::string>>
replication_fields(const cluster_status_sources& sources);

/// The reply to ROLE.
void write_role(const cluster_status_sources& sources, reply_sink& reply);

} // namespace troupe
