#pragma once

#include "support/catch.hpp"
#include "support/test_client.hpp"

#include <initializer_list>
#include <utility>

namespace troupe {

/// Runs each command in order and checks its expected reply.
inline void check_replies(test_client& client,
                          std::initializer_list<std::pair<const char*, std::string_view>> script) {
  for (const auto& [command, reply] : script) {
    CAPTURE(command);
    CHECK(client(command) == reply);
  }
}

} // namespace troupe
