#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>

namespace troupe::sdk {

namespace detail {
class message_queue;
class router;
} // namespace detail

struct message {
  std::string channel;
  std::string payload;
  /// The pattern that matched, if the subscription is to patterns.
  std::string pattern;
};

/// The messages of some channels, in order. It is restored after a reconnect; messages published
/// meanwhile are missed. The destructor unsubscribes. Thread-safe.
class subscription {
public:
  subscription(std::shared_ptr<detail::router> router,
               std::shared_ptr<detail::message_queue> messages);
  subscription(subscription&&) noexcept = default;
  subscription& operator=(subscription&& other) noexcept;
  ~subscription();

  /// Waits for a message. Returns nothing once the subscription is closed, or after `timeout`.
  /// Once the earlier messages are read, throws OVERFLOW if `max_unread_bytes` was exceeded, or the
  /// server's error if restoring the subscription failed.
  std::optional<message> next();
  std::optional<message> next(std::chrono::milliseconds timeout);

  /// Unsubscribes, and wakes the threads that are blocked in `next`.
  void close();

private:
  std::shared_ptr<detail::router> router_;
  std::shared_ptr<detail::message_queue> messages_;
};

} // namespace troupe::sdk
