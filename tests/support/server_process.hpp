#pragma once

#include "support/child_process.hpp"
#include "support/test_client.hpp"
#include "support/test_settings.hpp"

#include <cstdint>
#include <string>
#include <vector>

namespace troupe {

/// A Troupe or Redis server process on a free loopback port, with persistence disabled.
class server_process : public child_process {
public:
  /// Returns once the server accepts connections. Throws, with its output, if it exits instead.
  explicit server_process(const std::vector<std::string>& flags = {},
                          const std::string& binary = get_troupe_binary(),
                          std::uint16_t port = find_free_port());

  std::uint16_t port() const { return port_; }
  test_client connect() const { return test_client{port_}; }

private:
  bool accepts_connections();

  std::uint16_t port_;
};

} // namespace troupe
