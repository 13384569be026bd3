#pragma once

#include "broker/commands/server/info_sink.hpp"
#include "store/command/command.hpp"

namespace troupe {

class actor_keyspace;
class client;
struct server_services;

/// Sends the sections that `section_names` selects, as INFO's arguments do, to `sink`. Every field
/// and server-wide metric is declared there. Call on the keyspace thread.
///
/// `caller` is null for a metrics scrape.
void collect_info(info_sink& sink, const server_services& services, actor_keyspace& modules,
                  const client* caller, arguments section_names);

} // namespace troupe
