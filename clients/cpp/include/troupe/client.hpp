#pragma once

#include "troupe/client_options.hpp"
#include "troupe/command.hpp"
#include "troupe/future.hpp"
#include "troupe/server_limits.hpp"
#include "troupe/subscription.hpp"

#include <map>

namespace troupe::sdk {

/// A thread-safe handle to a connection, which connects and reconnects in the background. Copies
/// share it. In a group it connects to the leader, and with shards there is one for each shard.
/// Calls to a shard run in submission order and are pipelined. A blocking call delays no other.
///
/// A call whose reply is lost is sent again only if it is idempotent, and otherwise throws
/// `outcome_unknown`, as it does after `call_timeout`. When the last handle is destroyed, blocking
/// calls are cancelled, and the others have a few seconds to complete. After `fork`, the child must
/// create its own client.
class client {
public:
  /// Uses TROUPE_URL if it is set, and otherwise 127.0.0.1:6379.
  client() : client(client_options::from_environment()) {}
  explicit client(std::string_view url) : client(client_options::from_url(url)) {}
  explicit client(client_options options);

  /// Runs any command and waits for its result: `call("SET", "visits", 1)`.
  template <class... Arguments>
  value call(std::string_view name, Arguments&&... arguments) const {
    return call(command{name, std::forward<Arguments>(arguments)...});
  }
  value call(command request) const { return call_async(std::move(request)).get(); }

  template <class... Arguments>
  future<value> call_async(std::string_view name, Arguments&&... arguments) const {
    return call_async(command{name, std::forward<Arguments>(arguments)...});
  }
  future<value> call_async(command request) const;

  /// Returns the shards' names. A group is one shard, and a single server is one named "".
  std::vector<std::string> shards() const;
  /// Runs a command without keys, such as DBSIZE, on every shard. Throws if any call fails.
  /// With several shards and no `shard` option, `call` throws `std::invalid_argument` for such a
  /// command if it reads or changes data.
  std::map<std::string, value> call_each(const command& request) const;

  /// Waits for a connection to the home shard, and returns its server's limits.
  server_limits get_limits() const;

  /// Runs the commands atomically, and returns a result for each, which may be an error. If a
  /// watched key has changed, it runs none and returns nothing. If a reconnect has lost the watch,
  /// it runs none and throws `connection_error`.
  ///
  /// A WATCH guards the next transaction of the thread that called it. While one thread has a
  /// watch, the watches and transactions of others use separate connections, and wait for their
  /// replies.
  using transaction_result = std::optional<std::vector<value>>;
  transaction_result transaction(std::vector<command> commands) const {
    return transaction_async(std::move(commands)).get();
  }
  future<transaction_result> transaction_async(std::vector<command> commands) const;

  /// Returns the number of subscribers that received the message.
  std::int64_t publish(std::string_view channel, std::string_view payload) const {
    return call("PUBLISH", channel, payload).integer();
  }

  /// These return once the server has confirmed the subscription.
  [[nodiscard]] subscription subscribe(std::vector<std::string> channels) const;
  [[nodiscard]] subscription subscribe_to_patterns(std::vector<std::string> patterns) const;
  [[nodiscard]] subscription subscribe_to_shards(std::vector<std::string> channels) const;

private:
  friend class queue;
  friend class worker;

  std::shared_ptr<detail::router> router_;
};

} // namespace troupe::sdk
