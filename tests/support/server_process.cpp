#include "support/server_process.hpp"

#include <stdexcept>
#include <system_error>

namespace troupe {
namespace {

std::vector<std::string> build_server_args(const std::string& binary, std::uint16_t port,
                                           const std::vector<std::string>& flags) {
  std::vector<std::string> args{binary,   "--bind", "127.0.0.1",    "--port", std::to_string(port),
                                "--save", "",       "--appendonly", "no"};
  args.append_range(flags);
  return args;
}

} // namespace

server_process::server_process(const std::vector<std::string>& flags, const std::string& binary,
                               std::uint16_t port)
    : child_process{build_server_args(binary, port, flags)}, port_{port} {
  wait_until(binary + " to listen", [this] { return accepts_connections(); });
}

bool server_process::accepts_connections() {
  if (!is_running())
    throw std::runtime_error("the server exited during startup: " + output());
  try {
    connect();
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

} // namespace troupe
