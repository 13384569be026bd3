#pragma once

#include "awaited_call.hpp"
#include "troupe/future.hpp"

#include <map>

namespace troupe::sdk::detail {

/// Gives each thread its own WATCH state, which a server keeps per connection. One thread at a time
/// watches on the shared connection. Meanwhile the WATCH, EXEC and UNWATCH of any other thread run
/// synchronously on a private connection, so they keep their order among that thread's calls.
/// Thread-safe.
///
/// Invariant: while a connection has a watch, only the thread that set it sends those commands
/// there.
class watch_isolation {
public:
  explicit watch_isolation(router& shared_router) : shared_router_(shared_router) {}

  /// Whether `request` sets or ends a watch, and so must be passed to `start_call`.
  static bool affects_watches(const command& request);
  future_base start_call(std::shared_ptr<awaited_call> new_call);

private:
  /// Expires with its thread, unlike a thread id, which can be reused.
  using thread_token = std::weak_ptr<void>;
  struct private_connection {
    std::shared_ptr<router> private_router;
    /// The AUTH and SELECT that are in effect on it.
    std::vector<command> session_commands;
  };

  void remove_watches_of_exited_threads();
  future_base run_call(private_connection& target, const std::shared_ptr<awaited_call>& new_call);

  router& shared_router_;
  std::mutex mutex_;
  /// The thread that has a watch on the shared connection.
  std::optional<thread_token> shared_watch_owner_;
  std::map<thread_token, private_connection, std::owner_less<>> connections_by_thread_;
  std::vector<private_connection> idle_connections_;
};

} // namespace troupe::sdk::detail
