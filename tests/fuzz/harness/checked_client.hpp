#pragma once

#include "fuzz/harness/memory_socket.hpp"
#include "fuzz/harness/stepped_server.hpp"

#include <set>

namespace troupe::fuzz {

/// A client that verifies that each request gets exactly one well-formed reply.
class checked_client {
public:
  checked_client(stepped_server& server, bool is_native);

  void send(const std::vector<std::string>& args);
  /// Registers a request that the caller writes to `socket` directly. `spec` may be null.
  void expect_reply(const command_entry* spec, std::uint32_t id);

  /// Verifies the received replies. The server must be idle.
  void read_replies();
  bool is_connected() const { return services_.clients.find(id_) != nullptr; }
  /// Whether a request that is sent now would have to wait.
  bool is_blocked_or_closed() const;

  memory_socket socket;
  /// The number of non-error replies.
  std::size_t success_count = 0;

private:
  const server_services& services_;
  const bool is_native_;
  std::uint64_t id_;
  std::uint32_t last_request_id_ = 0;
  std::multiset<std::uint32_t> pending_ids_; // Over RESP all ids are zero.
  bool counts_replies_ = true;
};

std::string encode_native_request(std::uint32_t id, const std::vector<std::string>& args);

} // namespace troupe::fuzz
