#pragma once

#include "actors/keyspace/keyspace_directory.hpp"
#include "broker/session/client.hpp"

#include <vector>

namespace troupe {

/// MONITOR: shows each command that runs to the clients that have asked for that.
class monitor_feed {
public:
  explicit monitor_feed(keyspace_directory& keyspace) : keyspace_(keyspace) {}

  void set_monitoring(client& monitor, bool is_enabled);

  /// A command that runs a script is shown by `show_script_step` instead, ahead of its calls.
  void show_command(const client& sender, std::uint32_t db, const command_spec& spec,
                    arguments args) {
    if (!monitors_.empty() && !spec.is(flag::admin | flag::runs_script)) [[unlikely]]
      send_line(&sender, db, args);
  }
  /// `sender` is null for a call that the script makes.
  void show_script_step(const client* sender, std::uint32_t db, arguments args) {
    if (!monitors_.empty()) [[unlikely]]
      send_line(sender, db, args);
  }

private:
  void send_line(const client* sender, std::uint32_t db, arguments args);

  keyspace_directory& keyspace_;
  std::vector<client*> monitors_;
};

} // namespace troupe
