#pragma once

#include <cstdint>
#include <string_view>

namespace troupe {

/// Is notified of key reads and changes in any database, for client-side caching.
class key_listener {
public:
  virtual ~key_listener() = default;

  /// Only for a session that `tracks_reads`.
  virtual void on_read(std::uint64_t client_id, std::string_view name) = 0;
  /// `client_id` is 0 if no command of a client asked for the change.
  virtual void on_change(std::uint64_t client_id, std::string_view name) = 0;
  /// Any key may have changed.
  virtual void on_flush() = 0;
};

} // namespace troupe
