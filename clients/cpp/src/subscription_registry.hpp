#pragma once

#include "message_queue.hpp"
#include "troupe/command.hpp"

#include <map>

namespace troupe::sdk::detail {

/// A channel, a pattern or a shard channel.
struct topic {
  topic_kind kind;
  std::string name;

  auto operator<=>(const topic&) const = default;
};

using message_queue_list = std::vector<std::shared_ptr<message_queue>>;

/// `base_name` is SUBSCRIBE or UNSUBSCRIBE.
command make_topic_command(topic_kind kind, std::string_view base_name);

/// Maps each subscribed topic of a client to its message queues. Only the I/O thread accesses it.
class subscription_registry {
public:
  void add_queue(const std::shared_ptr<message_queue>& messages);
  /// Returns the names of the topics that now have no subscriber.
  std::vector<std::string> remove_queue(const std::shared_ptr<message_queue>& messages);
  /// Returns false for a push that is not a message.
  bool deliver_message(std::string_view push_kind, const value& parameters) const;

  const std::map<topic, message_queue_list>& get_topics() const { return queues_by_topic_; }

private:
  std::map<topic, message_queue_list> queues_by_topic_;
};

} // namespace troupe::sdk::detail
