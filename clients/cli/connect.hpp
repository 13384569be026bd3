#pragma once

#include <troupe/client.hpp>

namespace troupe::cli {

/// Returns `options` with `node` as the only address.
sdk::client_options replace_address(sdk::client_options options, const sdk::node_address& node);

/// Returns a connected client for a long-running subcommand. It logs to standard error when the
/// connection is lost or restored.
sdk::client connect_with_logging(sdk::client_options options);

} // namespace troupe::cli
