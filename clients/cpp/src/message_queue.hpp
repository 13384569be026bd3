#pragma once

#include "troupe/subscription.hpp"
#include "troupe/value.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>

namespace troupe::sdk::detail {

/// The value is the prefix of the kind's commands, as in PSUBSCRIBE.
enum class topic_kind : char { channel = 0, pattern = 'P', shard = 'S' };

/// The unread messages of one subscription. Thread-safe.
class message_queue {
public:
  message_queue(topic_kind subscribed_kind, std::vector<std::string> names, std::size_t max_bytes)
      : kind(subscribed_kind), topic_names(std::move(names)), max_bytes_(max_bytes) {}

  void push(message new_message);
  /// Accepts no more messages. If `error` is not nil, `pop` returns the unread messages and then
  /// throws it.
  void close(value error = {});
  std::optional<message> pop(std::optional<std::chrono::milliseconds> timeout);

  const topic_kind kind;
  const std::vector<std::string> topic_names;

private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<message> messages_;
  std::size_t unread_bytes_ = 0;
  std::size_t max_bytes_;
  /// Set once it is closed: an error, or nil.
  std::optional<value> close_reason_;
};

} // namespace troupe::sdk::detail
