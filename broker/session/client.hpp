#pragma once

#include "actors/keyspace/session.hpp"
#include "actors/runtime/timer_queue.hpp"
#include "broker/net/listener.hpp"
#include "broker/session/client_attributes.hpp"
#include "broker/session/client_output.hpp"
#include "broker/session/pending_reply.hpp"

namespace troupe {

/// The batch that a client has received, and its progress through it.
struct request_cursor {
  /// Null while the connection has no complete request.
  const request_batch* batch = nullptr;
  std::size_t next_index = 0;
  /// Of the next request in the `key_prefetcher`.
  std::size_t prefetch_index = 0;
  /// Of the running native request.
  std::uint32_t request_id = 0;
};

/// A connection's session on the keyspace thread: its lifecycle, and what it is waiting for.
/// `request_dispatcher` runs its requests, and `client_output` sends its replies.
class client final : public session, public client_attributes, private connection_listener {
public:
  client(client_environment& environment, std::uint64_t id, accepted_socket socket, io_thread& io);
  ~client() override;

  /// Runs no more commands, and closes once all replies are sent.
  void close_after_reply();
  /// Closes at the end of this round of the loop, and accepts nothing more until then.
  void drop();
  bool is_closing() const { return state_ >= lifecycle_state::closing; }
  bool is_dropped() const { return state_ == lifecycle_state::dropped; }

  bool can_run_requests() const {
    return !is_blocked() && !is_waiting_on_server() && !is_closing() && !output.is_backpressured();
  }
  /// Follows its requests in each round: ends the waits of a client that is leaving.
  void abort_waits_if_closing();
  /// Follows that: sends the output, and returns a finished batch to the connection.
  void end_round();

  /// Its next request waits for `end_throttling`.
  void throttle();
  void end_throttling();
  /// Leaves the running command without a reply. Over RESP, later commands wait until it has one.
  pending_reply defer_reply();
  /// How often `defer_reply` has been called.
  std::uint64_t get_deferred_reply_count() const { return deferred_reply_count_; }
  /// The session that a `pending_reply` is for, or null if it no longer waits.
  session* find_awaiting_session(pending_requests::call_key ticket);
  /// Ends its waits on keys, with an error or as after a timeout. Returns whether it had any.
  bool unblock(const error* reason);
  /// Fails the pending native requests of one id, or all. Returns whether there were any.
  bool abort_calls(std::optional<std::uint32_t> request_id);
  bool is_waiting() const { return is_blocked() || is_waiting_on_server() || !pending.empty(); }
  bool is_waiting_on_server() const { return wait_reason_ != wait_reason::none; }

  client* get_client() override { return this; }
  reply_sink& reply() override { return output.writer().sink(); }
  bool is_disconnected() override;
  void on_unblocked() override;
  void deliver(const publication& message) override;
  /// Its line in CLIENT LIST.
  std::string describe() const override;
  /// Has `write` write a message that answers no request.
  void push(absl::FunctionRef<void(reply_sink&)> write);
  /// Sends the reply of one of its `pending` requests.
  void send_pending_reply(output_buffer encoded, log_position position);
  /// Sends bytes at once, ahead of any replies. For a replica's link.
  void send_immediately(output_buffer bytes) { link_.send(std::move(bytes)); }

  /// Whether its replies have RESP3's types, as native ones do.
  bool uses_resp3() const { return output.format() != wire_format::resp2; }
  void set_resp3(bool is_resp3) {
    if (!is_multiplexed)
      output.writer().set_format(is_resp3 ? wire_format::resp3 : wire_format::resp2);
  }
  /// The receiver of its invalidations: an id, 0 for itself, or -1 if it does not track.
  std::int64_t get_redirect_id() const {
    return tracking ? static_cast<std::int64_t>(tracking->redirect) : -1;
  }
  std::size_t input_bytes() const { return link_.unparsed_bytes(); }
  /// All the memory that the server holds for this client.
  std::size_t buffer_bytes() const {
    return link_.input_capacity() + (multi ? multi->memory.get_bytes() : 0) + output.size() +
           get_registered_bytes() + pending.get_registered_bytes();
  }
  /// The `mode` in HELLO and INFO.
  std::string_view get_server_mode() const;
  /// Whether it may act as its user.
  bool is_authenticated() const;

  const std::uint64_t id;
  const accepted_socket socket;
  const instant connected_at;
  request_cursor cursor;
  client_output output;
  pending_requests pending;

private:
  friend class client_scheduler;

  /// Only advances, in this order.
  enum class lifecycle_state : std::uint8_t { open, input_ended, closing, dropped };
  /// What the next request waits for, other than a key or the socket.
  enum class wait_reason : std::uint8_t { none, throttled, deferred_reply };

  void on_batch(const request_batch& batch) override;
  void on_drained() override;
  void on_input_ended() override;
  void on_input_exhausted() override { close_after_reply(); }
  void on_socket_error() override { drop(); }

  input_rules get_input_rules() const;

  client_environment& environment_;
  lifecycle_state state_ = lifecycle_state::open;
  wait_reason wait_reason_ = wait_reason::none;
  bool is_scheduled_ = false; // Set by `client_scheduler`.
  std::uint64_t deferred_reply_count_ = 0;
  std::unique_ptr<callback_timer> handshake_timer_;
  connection link_;
};

} // namespace troupe
