#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>

namespace troupe {

/// Where a server accepts connections.
struct node_address {
  bool operator==(const node_address&) const = default;

  std::string to_string() const {
    return host.contains(':') ? fmt::format("[{}]:{}", host, port)
                              : fmt::format("{}:{}", host, port);
  }

  std::string host;
  std::uint16_t port = 0;
};

} // namespace troupe
