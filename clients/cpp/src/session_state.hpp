#pragma once

#include "troupe/client_options.hpp"
#include "troupe/command.hpp"

#include <optional>

namespace troupe::sdk::detail {

/// The user and database of a client, which each new socket must restore.
class session_state {
public:
  explicit session_state(const client_options& options);

  /// Returns the AUTH and SELECT to send on a new socket.
  std::vector<command> get_restore_commands() const;
  /// Call for each successful command. Returns true if it set the user or the database.
  bool record_success(const command& request);

private:
  std::optional<command> auth_command_;
  std::optional<command> select_command_;
};

/// Whether `request` is AUTH, or HELLO with the AUTH option.
bool is_authentication(const command& request);

} // namespace troupe::sdk::detail
