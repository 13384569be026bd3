#pragma once

#include "call.hpp"
#include "command_properties.hpp"
#include "troupe/server_limits.hpp"

#include <unordered_map>

namespace troupe::sdk::detail {

/// Classifies calls by the reply to COMMAND PROPERTIES. It is empty until the first authenticated
/// handshake. An unknown command has no keys, may write, and is not idempotent.
class command_table {
public:
  /// Replaces the contents. Throws if `reply` is malformed.
  void load(const value& reply);
  bool is_loaded() const { return !commands_.empty(); }
  const server_limits& get_limits() const { return limits_; }

  bool is_idempotent(const call& subject) const;
  bool is_readonly(const call& subject) const;
  bool may_write(const call& subject) const;
  /// Whether it may wait for data, in which case CANCEL ends it with no effect.
  bool is_blocking(const call& subject) const;
  /// False if the command is `blocking` or `long_running`.
  bool has_timeout(const call& subject) const;
  /// Returns null if the call names no key.
  const std::string* find_first_key(const call& subject) const;
  /// Returns the call's first `shard_scoped` command, or null.
  const command* find_shard_scoped_command(const call& subject) const;

private:
  const command_properties& get_properties(const command& request) const;

  /// By uppercase name, such as GET or CLIENT LIST.
  std::unordered_map<std::string, command_properties> commands_;
  command_properties unknown_command_;
  server_limits limits_;
};

} // namespace troupe::sdk::detail
