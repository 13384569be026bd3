#pragma once

#include "awaited_call.hpp"
#include "connection.hpp"
#include "producer.hpp"
#include "troupe/future.hpp"
#include "watch_isolation.hpp"

#include <thread>

namespace troupe::sdk::detail {

/// The object that the copies of a client share. It runs the I/O thread and assigns each call to a
/// connection: the home connection or, once the slot map is in use, that of the key's shard.
///
/// Invariant: routing starts while the home connection has no call in flight, so no call overtakes
/// another for the same shard.
class router final : private connection::pool {
public:
  /// When the last returned handle is destroyed, blocking calls are cancelled, the others get a few
  /// seconds, and the thread ends. `initial_session` replaces the user and database of `options`.
  static std::shared_ptr<router> create(client_options options,
                                        const std::optional<session_state>& initial_session = {});
  explicit router(client_options options);

  // Any thread may call these.

  const client_options& get_options() const { return client_.options; }
  producer& get_producer() { return producer_; }
  watch_isolation& get_watch_isolation() { return watch_isolation_; }
  /// True in a forked child, where the I/O thread does not exist.
  bool is_inherited() const;
  void check_not_inherited() const;
  bool is_io_thread() const { return std::this_thread::get_id() == thread_.get_id(); }

  future_base start_call(std::shared_ptr<awaited_call> new_call);
  void submit_call(call_ptr new_call);
  /// Consumes `batch`.
  void submit_calls(std::vector<call_ptr>& batch);
  void cancel_call(call_ptr target);

  // Only the I/O thread may call these.

  const session_state& get_session() const { return client_.session; }
  const server_limits& get_limits() const { return client_.commands.get_limits(); }
  /// Returns the shards that have slots. Before routing starts, returns the home shard, whose name
  /// is empty outside a group.
  std::vector<std::string> get_shard_names() const;

private:
  void drain_inbox() override;
  void flush_connections() override;
  bool is_routing_due() const override;
  void start_routing() override;
  connection& get_slot_connection(slot_number slot) override;
  connection& get_topic_connection(const topic& subscribed_topic) override;

  void post_task(std::function<void()> task);
  void close();
  void dispatch_by_slot(call_ptr new_call);
  /// Returns the error for a shard-scoped call that would reach only one of several shards.
  std::optional<value> check_shard_coverage(const call& keyless_call) const;
  connection& get_shard_connection(const std::string& shard);
  template <class Visitor>
  void for_each_connection(Visitor visit) {
    visit(home_connection_);
    for (auto& [shard, shard_connection] : other_connections_)
      visit(shard_connection);
  }

  client_state client_;
  producer producer_;
  watch_isolation watch_isolation_{*this};
  const unsigned initial_fork_count_;
  /// Owns this object. Unlike a handle, it does not prevent closing.
  std::shared_ptr<router> self_;
  std::mutex inbox_mutex_;
  std::vector<call_ptr> inbox_;
  std::uint64_t last_sequence_number_ = 0;

  /// Gets the calls without keys.
  connection home_connection_;
  std::map<std::string, connection> other_connections_;
  bool routes_by_slot_ = false;
  /// The connection that has received WATCH since the last EXEC or UNWATCH.
  connection* watch_connection_ = nullptr;
  bool is_closing_ = false;
  std::thread thread_;
};

} // namespace troupe::sdk::detail
