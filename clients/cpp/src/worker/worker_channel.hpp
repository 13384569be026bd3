#pragma once

#include "call.hpp"
#include "troupe/server_limits.hpp"

#include <mutex>

namespace troupe::sdk::detail {

class router;

/// Batches a worker's calls, and runs their callbacks under the worker's lock, which it owns. All
/// methods but `get_mutex` require that lock.
class worker_channel {
public:
  explicit worker_channel(std::shared_ptr<router> client_router)
      : router_(std::move(client_router)) {}

  std::mutex& get_mutex() const { return guard_->mutex; }
  /// Only a reply's callback may call it.
  const server_limits& get_limits() const;

  /// Buffers the call until `flush`. `on_reply(value&&, call&)` runs on the I/O thread.
  template <class Callback>
  call_ptr enqueue_call(command request, Callback on_reply,
                        idempotence retry_mode = idempotence::idempotent) {
    auto on_complete = [guard = guard_, on_reply = std::move(on_reply)](value&& reply,
                                                                        call& sent_call) mutable {
      const std::lock_guard lock{guard->mutex};
      if (!guard->is_closed)
        on_reply(std::move(reply), sent_call);
    };
    return batch_.emplace_back(make_call(std::move(request), retry_mode, std::move(on_complete)));
  }
  std::size_t get_batch_size() const { return batch_.size(); }
  void flush();
  void cancel_call(call_ptr target);

  /// Later replies are discarded.
  void close() { guard_->is_closed = true; }
  bool is_closed() const { return guard_->is_closed; }
  /// Call after `close`. Destroy the result without the lock, since that may join the I/O thread.
  std::shared_ptr<router> release_router() { return std::move(router_); }

private:
  /// Shared with the calls, whose replies can arrive after the worker is destroyed.
  struct callback_guard {
    std::mutex mutex;
    bool is_closed = false;
  };

  std::shared_ptr<router> router_;
  const std::shared_ptr<callback_guard> guard_ = std::make_shared<callback_guard>();
  std::vector<call_ptr> batch_;
};

} // namespace troupe::sdk::detail
