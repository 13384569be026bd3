#include "message_queue.hpp"

namespace troupe::sdk::detail {
namespace {

std::size_t count_message_bytes(const message& item) {
  return sizeof item + item.channel.size() + item.payload.size() + item.pattern.size();
}

} // namespace

void message_queue::push(message new_message) {
  {
    const std::lock_guard lock{mutex_};
    if (close_reason_)
      return;
    if (!messages_.empty() && unread_bytes_ + count_message_bytes(new_message) > max_bytes_) {
      close_reason_ = value::of_error(value::fault::not_sent, "OVERFLOW",
                                      "the subscription's unread messages exceeded "
                                      "max_unread_bytes of " +
                                          std::to_string(max_bytes_));
    } else {
      unread_bytes_ += count_message_bytes(new_message);
      messages_.push_back(std::move(new_message));
    }
  }
  changed_.notify_all();
}

void message_queue::close(value error) {
  const std::lock_guard lock{mutex_};
  if (!error.is_error())
    messages_.clear();
  if (!close_reason_ || !error.is_error())
    close_reason_ = std::move(error);
  changed_.notify_all();
}

std::optional<message> message_queue::pop(std::optional<std::chrono::milliseconds> timeout) {
  std::unique_lock lock{mutex_};
  const auto is_readable = [this] { return !messages_.empty() || close_reason_; };
  if (timeout)
    changed_.wait_for(lock, *timeout, is_readable);
  else
    changed_.wait(lock, is_readable);
  if (messages_.empty()) {
    if (close_reason_)
      close_reason_->throw_if_error();
    return std::nullopt;
  }
  message first_message = std::move(messages_.front());
  messages_.pop_front();
  unread_bytes_ -= count_message_bytes(first_message);
  return first_message;
}

} // namespace troupe::sdk::detail
