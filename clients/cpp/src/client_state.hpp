#pragma once

#include "command_table.hpp"
#include "session_state.hpp"
#include "subscription_registry.hpp"
#include "topology.hpp"
#include "transport.hpp"

namespace troupe::sdk::detail {

/// What the connections of one client share. Other threads may only read `options` and post to
/// `loop`.
struct client_state {
  const client_options options;
  event_loop loop{};
  transport_context transports{loop, options};
  session_state session{options};
  topology cluster{};
  command_table commands{};
  subscription_registry subscriptions{};
};

} // namespace troupe::sdk::detail
