#pragma once

#include "broker/session/pending_requests.hpp"

#include <absl/functional/function_ref.h>

namespace troupe {

class client_registry;

/// A handle for replying to a command after its handler has returned. It may outlive the client.
class pending_reply {
public:
  pending_reply(client_registry& clients, command_executor& executor, std::uint64_t client_id,
                pending_requests::call_key ticket)
      : clients_(&clients), executor_(&executor), client_id_(client_id), key_(ticket) {}

  /// False once it is answered or cancelled, or its client is closed.
  bool is_awaited() const;
  /// Whether its client has disconnected.
  bool is_caller_disconnected() const;
  /// Has `write` write the reply, if it is still awaited.
  void send(absl::FunctionRef<void(reply_sink&)> write) const;
  /// Replies OK, or with the error.
  void send(const std::expected<void, error>& result) const;

private:
  client_registry* clients_;
  command_executor* executor_;
  std::uint64_t client_id_;
  pending_requests::call_key key_;
};

} // namespace troupe
