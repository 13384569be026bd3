#pragma once

#include "frame_codec.hpp"
#include "hello_reply.hpp"
#include "session_state.hpp"
#include "transport.hpp"

namespace troupe::sdk::detail {

/// Sends HELLO to a peer node on a separate socket, while the leader is unresponsive.
class leader_probe final : private transport::listener {
public:
  using reply_callback = std::function<void(const hello_reply&)>;

  leader_probe(transport_context& context, const session_state& session, reply_callback on_reply)
      : transport_(context, *this), timer_(context.get_loop(), [this] { cancel(); }),
        session_(session), on_reply_(std::move(on_reply)) {}

  bool is_active() const { return reader_.has_value(); }
  /// `on_reply` is not called if the probe fails or times out.
  void start(const node_address& peer_node);
  void cancel();

private:
  void on_open() override;
  void on_bytes(std::string_view bytes) override;
  void on_closed(const std::string& /*reason*/, bool /*is_tls_failure*/) override { cancel(); }

  transport transport_;
  timer timer_;
  const session_state& session_;
  reply_callback on_reply_;
  std::optional<frame_reader> reader_;
};

} // namespace troupe::sdk::detail
