#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace troupe {

struct web_options {
  /// Selects the server port plus `automatic_port_offset`, or any free port if that is in use.
  static constexpr std::int64_t automatic_port = -1;
  static constexpr std::int64_t automatic_port_offset = 2000;

  std::int64_t http_port = 0;
  std::vector<std::string> http_hosts;
  /// Empty for `auto`: TLS is used if the server has a TLS port.
  std::optional<bool> http_tls;
  std::string metrics_queues = "*";
  std::int64_t metrics_max_queues = 200;
};

} // namespace troupe
