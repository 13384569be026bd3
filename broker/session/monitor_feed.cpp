#include "broker/session/monitor_feed.hpp"

#include "broker/access/redaction.hpp"
#include "store/command/inline_arguments.hpp"

namespace troupe {

void monitor_feed::set_monitoring(client& monitor, bool is_enabled) {
  if (std::exchange(monitor.monitoring, is_enabled) == is_enabled)
    return;
  if (is_enabled)
    monitors_.push_back(&monitor);
  else
    std::erase(monitors_, &monitor);
}

void monitor_feed::send_line(const client* sender, std::uint32_t db, arguments args) {
  const std::int64_t unix_us =
      keyspace_.context().clock.to_wall(keyspace_.time().now()).time_since_epoch().count();
  std::string line = fmt::format("{}.{:06} [{} {}{}]", unix_us / 1'000'000, unix_us % 1'000'000, db,
                                 sender != nullptr && sender->socket.is_unix ? "unix:" : "",
                                 sender != nullptr ? sender->socket.address : "lua");
  for (const std::string_view arg : redact_args(keyspace_.commands(), args))
    append_quoted(line += ' ', arg);
  for (client* monitor : monitors_)
    monitor->push([&](reply_sink& out) {
      if (monitor->is_multiplexed) {
        out.begin_push(2);
        out.write_label("monitor");
      }
      out.write_status(line);
    });
}

} // namespace troupe
