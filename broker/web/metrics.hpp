#pragma once

#include "broker/config/web_options.hpp"
#include "broker/web/command_link.hpp"
#include "broker/web/server_metrics.hpp"

namespace troupe {

/// Collects the server's metrics on the keyspace thread, and passes them to the callback on the web
/// thread.
using metrics_collector = std::function<void(std::move_only_function<void(server_metrics)>)>;

/// Responds to a scrape with the server's metrics, and with those of the queues that `settings`
/// selects. `settings` and `collect` must outlive the scrape.
void handle_metrics(const command_link::pointer& link, const web_options& settings,
                    const metrics_collector& collect);

} // namespace troupe
