#pragma once
#include "broker/commands/cluster/status_sources.hpp"

#include "store/command/reply_sink.hpp"

// Reply writers for the cluster as this node sees it. All except `write_cluster_status` require
// cluster mode.

namespace troupe {

void write_slots(const cluster_status_sources& sources, reply_sink& out);
void write_shards(const cluster_status_sources& sources, reply_sink& out);
void write_nodes(const cluster_status_sources& sources, reply_sink& out);
std::expected<void, error> write_replicas(const cluster_status_sources& sources,
                                          std::string_view leader_id, reply_sink& out);
void write_cluster_info(const cluster_status_sources& sources, reply_sink& out);
/// For any member of a replica group.
void write_cluster_status(const cluster_status_sources& sources, reply_sink& out);

} // namespace troupe
