#pragma once

#include "broker/commands/jobs/job_replies.hpp"
#include "broker/commands/server_services.hpp"

// For commands with `flag::connection` that list other connections.

namespace troupe {

/// Starts a map with the fields that identify `peer`. The caller adds `extra_field_count` more.
inline void begin_connection_map(reply_sink& reply, const client& peer,
                                 std::size_t extra_field_count) {
  const map_fields fields{reply};
  reply.begin_map(4 + extra_field_count);
  fields.number("id", peer.id);
  fields.name("name", peer.name);
  fields.bytes("address", peer.socket.address);
  fields.name("library", peer.library_name);
}

} // namespace troupe
