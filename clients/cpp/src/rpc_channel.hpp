#pragma once

#include "call.hpp"
#include "frame_codec.hpp"
#include "transport.hpp"

#include <unordered_map>

namespace troupe::sdk::detail {

/// Sends requests on one socket at a time, and matches replies to calls. It does not reconnect or
/// retry.
class rpc_channel final : private transport::listener {
public:
  class listener {
  public:
    virtual ~listener() = default;
    virtual void on_open() = 0;
    /// Not called for internal calls. The listener completes or requeues `answered_call`.
    virtual void on_reply(const call_ptr& answered_call, value&& result) = 0;
    virtual void on_push(const std::string& kind, const value& parameters) = 0;
    /// The socket has failed or broken the protocol. The listener must call `close`.
    virtual void on_channel_error(const std::string& reason, bool is_tls_failure) = 0;
    /// Called after the callbacks of each socket event.
    virtual void on_event_processed() = 0;
  };

  rpc_channel(transport_context& context, listener& owner)
      : transport_(context, *this), listener_(owner) {}

  void open(const node_address& address) { transport_.open(address); }
  /// Returns the user calls that were in flight.
  std::vector<call_ptr> close();

  /// Buffers the request until `flush`.
  void send_call(call_ptr new_call);
  /// `on_complete(const value&, const call&)` is not called if the socket closes first.
  template <class Callback>
  void send_internal_command(command request, Callback on_complete) {
    call_ptr new_call =
        make_call(std::move(request), idempotence::non_retryable, std::move(on_complete));
    new_call->is_internal = true;
    send_call(std::move(new_call));
  }
  void flush();

  bool has_calls() const { return !in_flight_.empty(); }
  bool has_user_calls() const;
  bool is_in_flight(const call_ptr& subject) const;
  /// These return copies, so more calls can be sent during iteration.
  std::vector<call_ptr> get_calls() const;
  std::vector<call_ptr> get_user_calls() const;

  bool has_received_bytes() const { return reader_.has_value(); }
  std::int64_t get_acknowledged_bytes() const { return transport_.get_acknowledged_bytes(); }
  /// Returns the lowest `end_offset` of the calls answered since the previous call, or 0 if a read
  /// completed no frame.
  std::int64_t take_min_answered_offset() { return std::exchange(min_answered_offset_, INT64_MAX); }

private:
  void on_open() override;
  void on_bytes(std::string_view bytes) override;
  void on_closed(const std::string& reason, bool is_tls_failure) override;

  void handle_frame(value frame);
  void handle_reply(std::uint32_t id, const value& error, value&& result);

  transport transport_;
  listener& listener_;
  std::unordered_map<std::uint32_t, call_ptr> in_flight_;
  std::uint32_t last_id_ = 0;
  std::string output_;
  std::int64_t flushed_bytes_ = 0;
  std::int64_t min_answered_offset_ = INT64_MAX;
  /// Created when the socket's first bytes arrive.
  std::optional<frame_reader> reader_;
};

} // namespace troupe::sdk::detail
