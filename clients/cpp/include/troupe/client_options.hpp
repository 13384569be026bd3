#pragma once

#include "troupe/value.hpp"

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace troupe::sdk {

struct node_address {
  /// Parses `host[:port]` or `[address][:port]`. Throws `std::invalid_argument`.
  static node_address from_text(std::string_view text);
  std::string text() const;
  bool operator==(const node_address&) const = default;

  std::string host;
  std::uint16_t port = 6379;
};

struct client_options {
  /// Parses `troupe://[user:password@]host[:port][,...][/db][?shard=NAME|direct=yes]`,
  /// `troupes://...?ca=FILE&cert=FILE&key=FILE` or `unix:///path[?db=N]`; `redis` and `rediss` are
  /// aliases. Each form takes the parameter `call-timeout=MS`. Throws `std::invalid_argument`.
  static client_options from_url(std::string_view url);
  /// Parses TROUPE_URL if it is set, and otherwise returns the defaults below.
  static client_options from_environment();

  /// Returns the server's address for display, without the password.
  std::string address() const;
  /// Returns `host` and `port`, followed by `other_nodes`.
  std::vector<node_address> nodes() const;

  std::string host = "127.0.0.1";
  std::uint16_t port = 6379;
  /// Further seed nodes of the same group or cluster.
  std::vector<node_address> other_nodes;
  /// If set, it replaces `host`, `port` and `other_nodes`.
  std::string unix_socket;
  /// The shard that gets the commands without keys. By default it is that of the first node to
  /// answer, and commands such as SCAN and FLUSHALL are rejected if there are several.
  std::string shard;
  /// Uses the one node regardless of its role, so READONLY and MOVED reach the caller.
  bool direct = false;

  std::string user;
  std::string password;
  unsigned database = 0;

  /// The server's certificate and name are always verified.
  bool tls = false;
  /// PEM files: the CAs to trust instead of the system's, and the client's certificate and key.
  std::string ca_file;
  std::string certificate_file;
  std::string key_file;

  /// The connect timeout: how long a call waits for a connection before it fails.
  std::chrono::milliseconds connection_wait = std::chrono::seconds{30};
  /// How long the server may be silent towards a sent call, which then throws `outcome_unknown`.
  /// A blocking or long-running call, such as BLPOP or SAVE, fails only if a PING times out
  /// meanwhile. Zero is no limit.
  std::chrono::milliseconds call_timeout = std::chrono::seconds{30};
  /// Until a first connection has been made, calls fail as soon as each node has been tried once,
  /// unless a group has answered. Nor do they wait for a cluster's slots to be assigned.
  bool fail_fast = false;
  /// A subscription fails when its unread messages exceed this size.
  std::size_t max_unread_bytes = std::size_t{64} << 20;

  // These run on the client's I/O thread, so they must neither throw nor wait for a call.

  /// Called when a connection is lost or cannot be made, with the reason, and when it is restored.
  std::function<void(bool connected, std::string_view reason)> on_connection;
  /// Receives the pushes that are not messages: "monitor" and "invalidate". A reconnect ends
  /// MONITOR and CLIENT TRACKING, so clear any cache when `on_connection` reports a loss.
  std::function<void(std::string_view kind, const value& parameters)> on_push;
};

} // namespace troupe::sdk
