#include "broker/session/pending_reply.hpp"

#include "broker/session/client_registry.hpp"

namespace troupe {

bool pending_reply::is_awaited() const {
  client* caller = clients_->find(client_id_);
  return caller != nullptr && caller->find_awaiting_session(key_) != nullptr;
}

bool pending_reply::is_caller_disconnected() const {
  client* caller = clients_->find(client_id_);
  return caller == nullptr || caller->is_disconnected();
}

void pending_reply::send(absl::FunctionRef<void(reply_sink&)> write) const {
  client* caller = clients_->find(client_id_);
  if (session* waiting = caller != nullptr ? caller->find_awaiting_session(key_) : nullptr) {
    write(waiting->reply());
    waiting->on_unblocked();
  }
}

void pending_reply::send(const std::expected<void, error>& result) const {
  send([&](reply_sink& reply) {
    result ? reply.write_ok() : executor_->reply_error(reply, result.error());
  });
}

} // namespace troupe
