#pragma once

#include "store/command/command.hpp"
#include "store/command/reply_sink.hpp"

#include <chrono>

namespace troupe {

/// The server interface available to a running script.
class script_host {
public:
  virtual ~script_host() = default;

  /// Executes or rejects a command, and writes one reply. `args` is not empty.
  virtual void call(arguments args, reply_sink& reply) = 0;

  /// Whether the script's caller may run this command. Fails if there is no such command.
  virtual std::expected<bool, error> is_permitted(arguments args) const = 0;

  /// Called periodically while a script runs. An error terminates the script; `pcall` cannot catch
  /// it.
  virtual std::expected<void, error> check_interrupt(std::chrono::milliseconds elapsed) = 0;
};

} // namespace troupe
