#pragma once

#include "broker/commands/server_services.hpp"

namespace troupe {

/// Only for the commands that report on the whole server: INFO and HELLO.
template <>
struct dependency<server_services> {
  static const server_services& get(const command_context& context) {
    return *context.modules.server;
  }
};

} // namespace troupe
