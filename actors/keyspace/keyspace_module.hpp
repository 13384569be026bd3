#pragma once

#include <cstdint>
#include <string_view>

namespace troupe {

class key;
class session;

/// A feature that is built on the keyspace directory, such as pub/sub or job queues. The directory
/// calls its modules in the order in which they were added.
class keyspace_module {
public:
  virtual ~keyspace_module() = default;

  /// A batch of commands or a timer callback has ended.
  virtual void after_commands() {}
  virtual void on_loaded() {}
  /// The last pause has ended.
  virtual void on_resumed() {}
  /// A keyspace event whose class is in `store_context::published_events`.
  virtual void on_key_event(const key& /*subject*/, std::string_view /*event*/) {}
  /// Frees about `bytes` of data that may be dropped, and returns whether it freed any.
  virtual bool release_memory(std::int64_t /*bytes*/) { return false; }
  /// Ends all that `caller` has registered with the module.
  virtual void remove_session(session& /*caller*/) {}
};

} // namespace troupe
