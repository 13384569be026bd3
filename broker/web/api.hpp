#pragma once

#include "broker/web/command_link.hpp"

// The dashboard's HTTP API. A request body is lines of arguments, quoted as for redis-cli. A
// response is JSON in which each character of a string represents one byte.

namespace troupe {

/// Runs the commands if all of them are on the dashboard's allowlist.
void handle_commands(const command_link::pointer& link);

/// Responds with a page of queues and their statistics. The arguments are a limit, followed by
/// options of QUEUE.SCAN.
void handle_queues(const command_link::pointer& link);

/// Runs one subscribe command, and streams a JSON line for each message, up to a rate limit.
void handle_tail(const command_link::pointer& link);

} // namespace troupe
