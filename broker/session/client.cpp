#include "broker/session/client.hpp"

#include "broker/session/client_description.hpp"
#include "broker/session/client_registry.hpp"

namespace troupe {

client::client(client_environment& environment, std::uint64_t id, accepted_socket socket,
               io_thread& io)
    : client_attributes{.last_active = environment.keyspace.get_batch_time(),
                        .authenticated = environment.access.is_open()},
      id(id), socket(std::move(socket)), connected_at(last_active),
      output(*this, environment, link_),
      pending(*this, environment.waits, environment.keyspace.executor()), environment_(environment),
      link_(io, this->socket, environment.keyspace.commands(), *this, get_input_rules()) {
  client_id = id;
  user = environment.access.default_user();
  if (this->socket.tls) {
    handshake_timer_ = std::make_unique<callback_timer>([this] {
      if (!this->socket.tls->is_established())
        drop();
    });
    environment.keyspace.timers().set(*handshake_timer_,
                                      connected_at + tls_transport::handshake_timeout);
  }
}

client::~client() {
  environment_.keyspace.remove_session(*this);
}

bool client::is_authenticated() const {
  return authenticated || environment_.access.is_open();
}

input_rules client::get_input_rules() const {
  return {is_authenticated(), static_cast<std::size_t>(environment_.settings.max_request_bytes),
          environment_.eviction.get_max_argument_count()};
}

std::string_view client::get_server_mode() const {
  if (socket.is_sentinel)
    return "sentinel";
  return environment_.settings.cluster_enabled ? "cluster" : "standalone";
}

std::string client::describe() const {
  return describe_client(*this, environment_.keyspace.get_batch_time());
}

void client::on_batch(const request_batch& batch) {
  if (batch.is_native != is_multiplexed) [[unlikely]] {
    is_multiplexed = true;
    output.writer().set_format(wire_format::native);
  }
  cursor.batch = &batch;
  cursor.next_index = 0;
  environment_.scheduler.stage(*this);
}

void client::abort_waits_if_closing() {
  if (state_ == lifecycle_state::input_ended && is_blocked())
    close_after_reply();
  if (state_ == lifecycle_state::closing)
    abort_calls(std::nullopt);
}

void client::end_round() {
  const request_batch* batch = cursor.batch;
  const bool is_batch_finished = batch != nullptr && cursor.next_index == batch->requests.size() &&
                                 !batch->protocol_error && !is_closing();
  output.flush();
  if (is_batch_finished) {
    cursor.batch = nullptr;
    link_.finish_batch(get_input_rules());
  }
  if (is_dropped())
    return;
  if (is_closing() && wait_reason_ != wait_reason::deferred_reply)
    output.await_drain();
  else if (environment_.settings.output_limits.normal.is_enabled() && !is_replica)
    output.enforce_limit();
}

void client::throttle() {
  wait_reason_ = wait_reason::throttled;
  environment_.scheduler.await_admission(*this);
}

void client::end_throttling() {
  wait_reason_ = wait_reason::none;
  environment_.scheduler.schedule(*this);
}

pending_reply client::defer_reply() {
  ++deferred_reply_count_;
  if (!is_multiplexed)
    wait_reason_ = wait_reason::deferred_reply;
  return {environment_.registry, environment_.keyspace.executor(), id,
          is_multiplexed ? pending.add_running_request(cursor.request_id)
                         : pending_requests::call_key{0, deferred_reply_count_}};
}

session* client::find_awaiting_session(pending_requests::call_key ticket) {
  if (is_multiplexed)
    return pending.find(ticket);
  return wait_reason_ == wait_reason::deferred_reply && ticket.second == deferred_reply_count_
             ? this
             : nullptr;
}

bool client::unblock(const error* reason) {
  const bool was_blocked = is_blocked();
  environment_.waits.unblock(*this, reason);
  return was_blocked || pending.end(std::nullopt, reason) > 0;
}

bool client::abort_calls(std::optional<std::uint32_t> request_id) {
  if (pending.empty())
    return false;
  const error reason{errc::aborted,
                     request_id ? "the call was cancelled" : "the connection is closing"};
  return pending.end(request_id, &reason) > 0;
}

void client::send_pending_reply(output_buffer encoded, log_position position) {
  last_active = environment_.keyspace.get_batch_time();
  output.begin_push(position).output().append(std::move(encoded));
  environment_.scheduler.mark_unblocked(*this);
}

void client::on_drained() {
  if (is_closing() && output.size() == 0)
    return drop();
  output.end_backpressure();
  environment_.scheduler.schedule(*this);
}

void client::on_input_ended() {
  state_ = std::max(state_, lifecycle_state::input_ended);
  if (is_blocked())
    close_after_reply();
}

void client::close_after_reply() {
  if (is_closing())
    return;
  state_ = lifecycle_state::closing;
  if (!output.is_in_reply())
    environment_.waits.remove_session(*this);
  environment_.scheduler.schedule(*this);
}

void client::drop() {
  state_ = lifecycle_state::dropped;
  environment_.scheduler.schedule(*this);
}

bool client::is_disconnected() {
  if (!is_dropped() && link_.is_peer_closed())
    close_after_reply();
  return is_closing();
}

void client::on_unblocked() {
  wait_reason_ = wait_reason::none;
  last_active = environment_.keyspace.get_batch_time();
  if (muted_replies > 0 && !output.is_in_reply()) {
    --muted_replies;
    output.writer().output() = {};
  }
  output.update_commit_barrier(0);
  if (is_closing())
    environment_.scheduler.schedule(*this);
  environment_.scheduler.mark_unblocked(*this);
}

void client::deliver(const publication& message) {
  if (is_closing())
    return;
  reply_writer& writer = output.begin_push(message.awaited_position);
  if (message.payload_block)
    message.write_to(writer.sink());
  else
    writer.output().append(environment_.encoder.encode(message, writer.format()));
  output.enforce_limit();
}

void client::push(absl::FunctionRef<void(reply_sink&)> write) {
  if (is_closing())
    return;
  write(output.begin_push(0).sink());
  output.enforce_limit();
}

} // namespace troupe
