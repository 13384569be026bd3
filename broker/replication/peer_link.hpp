#pragma once

#include "broker/config/options.hpp"
#include "broker/net/outbound_socket.hpp"
#include "store/base/clock.hpp"

#include <list>
#include <span>

namespace troupe {

/// The encoded AUTH command for another server; empty if no password is configured.
std::string encode_auth_command(const options& settings);
std::expected<outbound_tls, error> make_replication_tls(const options& settings);

/// Receives success, or an error that keeps the other node's error code.
using peer_callback = std::move_only_function<void(std::expected<void, error>)>;

/// An authenticated, pipelined connection to another node, for commands that reply OK or an error.
///
/// Invariant: each command's callback is called once, in order, unless the link is destroyed first.
/// A callback must not destroy the link.
class peer_link {
public:
  peer_link(event_loop& loop, const clock& time, const options& settings, node_address peer);

  void send(std::string_view command, peer_callback on_complete);
  /// Fails the link if the oldest pending command was sent more than `timeout` ago.
  void expire_after(std::chrono::milliseconds timeout);

  bool is_broken() const { return !socket_; }
  bool is_idle() const { return pending_.empty(); }
  std::size_t pending_bytes() const { return pending_bytes_; }
  instant last_sent_at() const { return last_sent_at_; }

private:
  struct sent_command {
    std::size_t bytes;
    instant sent_at;
    peer_callback on_complete;
  };

  void on_input();
  void complete_next(std::expected<void, error> result);
  void fail(std::string_view reason);
  error make_link_error() const;

  const clock& clock_;
  const node_address peer_;
  std::optional<outbound_socket> socket_;
  std::deque<sent_command> pending_;
  std::size_t pending_bytes_ = 0;
  instant last_sent_at_;
  std::string last_error_; // Why the link failed.
};

/// Sends single commands to other nodes, each on a separate link.
class peer_calls {
public:
  static constexpr std::size_t max_calls = 64;

  peer_calls(event_loop& loop, const clock& time, const options& settings)
      : loop_(loop), clock_(time), settings_(settings) {}

  /// Calls `on_complete` once, in a later loop iteration.
  void call(const node_address& peer, std::span<const std::string> args,
            std::chrono::milliseconds timeout, peer_callback on_complete);
  void tick();

private:
  event_loop& loop_;
  const clock& clock_;
  const options& settings_;
  std::list<std::pair<std::unique_ptr<peer_link>, std::chrono::milliseconds>> calls_;
};

} // namespace troupe
