#include "troupe/subscription.hpp"

#include "router.hpp"
#include "troupe/client.hpp"

namespace troupe::sdk {
namespace detail {
namespace {

struct subscribe_call final : awaited_call {
  explicit subscribe_call(std::shared_ptr<message_queue> new_queue)
      : awaited_call(make_topic_command(new_queue->kind, "SUBSCRIBE").add(new_queue->topic_names),
                     idempotence::idempotent),
        messages(std::move(new_queue)) {}

  bool prepare(subscription_registry& subscriptions) override {
    subscriptions.add_queue(messages);
    return true;
  }

  std::shared_ptr<message_queue> messages;
};

struct unsubscribe_call final : awaited_call {
  explicit unsubscribe_call(std::shared_ptr<message_queue> closed_queue)
      : awaited_call(make_topic_command(closed_queue->kind, "UNSUBSCRIBE"),
                     idempotence::non_retryable),
        messages(std::move(closed_queue)) {}

  bool prepare(subscription_registry& subscriptions) override {
    return request.add(subscriptions.remove_queue(messages)).words().size() > 1;
  }

  std::shared_ptr<message_queue> messages;
};

subscription open_subscription(const std::shared_ptr<router>& owner, topic_kind kind,
                               std::vector<std::string> names) {
  if (names.empty())
    throw std::invalid_argument{kind == topic_kind::pattern ? "patterns must not be empty"
                                                            : "channels must not be empty"};
  const auto messages = std::make_shared<message_queue>(kind, std::move(names),
                                                        owner->get_options().max_unread_bytes);
  subscription result{owner, messages};
  future<void>{owner->start_call(std::make_shared<subscribe_call>(messages)), [](value&&) {}}.get();
  return result;
}

} // namespace
} // namespace detail

subscription client::subscribe(std::vector<std::string> channels) const {
  return detail::open_subscription(router_, detail::topic_kind::channel, std::move(channels));
}

subscription client::subscribe_to_patterns(std::vector<std::string> patterns) const {
  return detail::open_subscription(router_, detail::topic_kind::pattern, std::move(patterns));
}

subscription client::subscribe_to_shards(std::vector<std::string> channels) const {
  return detail::open_subscription(router_, detail::topic_kind::shard, std::move(channels));
}

subscription::subscription(std::shared_ptr<detail::router> router,
                           std::shared_ptr<detail::message_queue> messages)
    : router_(std::move(router)), messages_(std::move(messages)) {}

subscription& subscription::operator=(subscription&& other) noexcept {
  if (this != &other) {
    close();
    router_ = std::move(other.router_);
    messages_ = std::move(other.messages_);
  }
  return *this;
}

subscription::~subscription() {
  close();
}

std::optional<message> subscription::next() {
  return messages_->pop(std::nullopt);
}

std::optional<message> subscription::next(std::chrono::milliseconds timeout) {
  return messages_->pop(timeout);
}

void subscription::close() {
  if (!router_ || router_->is_inherited())
    return;
  messages_->close();
  router_->start_call(std::make_shared<detail::unsubscribe_call>(messages_));
}

} // namespace troupe::sdk
