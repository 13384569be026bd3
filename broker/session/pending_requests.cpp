#include "broker/session/pending_requests.hpp"

#include "broker/session/client_registry.hpp"

namespace troupe {

pending_requests::pending_request::pending_request(pending_requests& owner, call_key key)
    : parent_(owner), key_(key) {
  continue_from(owner.owner_);
  writer_.set_format(wire_format::native);
}

/// The reply begins only now, so that a waiting call holds no buffer.
reply_sink& pending_requests::pending_request::reply() {
  if (!std::exchange(has_begun_, true))
    writer_.native().begin_reply(key_.first);
  return writer_.sink();
}

bool pending_requests::pending_request::is_disconnected() {
  return parent_.owner_.is_disconnected();
}

std::string pending_requests::pending_request::describe() const {
  return parent_.owner_.describe();
}

void pending_requests::pending_request::on_unblocked() {
  parent_.owner_.send_pending_reply(std::move(writer_.output()), awaited_position);
  parent_.calls_.erase(call_key{key_});
}

pending_requests::~pending_requests() {
  for (auto& [key, waiting] : calls_)
    waits_.remove_session(waiting);
}

pending_requests::call_key pending_requests::add_running_request(std::uint32_t id) {
  const call_key created{id, ++last_number_};
  wait_queues::transfer_waiter(owner_, calls_.try_emplace(created, *this, created).first->second);
  return created;
}

std::size_t pending_requests::get_registered_bytes() const {
  std::size_t bytes = 0;
  for (const auto& [key, waiting] : calls_)
    bytes += waiting.get_registered_bytes();
  return bytes;
}

session* pending_requests::find(call_key key) {
  const auto found = calls_.find(key);
  return found != calls_.end() ? &found->second : nullptr;
}

std::size_t pending_requests::end(std::optional<std::uint32_t> id, const error* reason) {
  // A call such as FAILOVER has already had effects, so a role change must not report it as not
  // executed.
  const bool is_requested =
      reason != nullptr && (reason->code() == errc::aborted || reason->code() == errc::unblocked);
  std::size_t ended = 0;
  for (auto next = calls_.lower_bound({id.value_or(0), 0});
       next != calls_.end() && (!id || next->first.first == *id);) {
    pending_request& waiting = (next++)->second;
    if (waiting.is_blocked()) {
      waits_.unblock(waiting, reason);
    } else if (is_requested) {
      executor_.reply_error(waiting.reply(), *reason);
      waiting.on_unblocked();
    } else {
      continue; // It waits for something other than a key, and has no timeout.
    }
    ++ended;
  }
  return ended;
}

} // namespace troupe
