#include "producer.hpp"

#include <random>

namespace troupe::sdk::detail {

producer::producer() {
  constexpr std::size_t name_length = 22; // 113 random bits.
  constexpr std::string_view alphabet = "0123456789abcdefghijklmnopqrstuvwxyz";
  std::random_device entropy;
  while (name_.size() < name_length)
    name_ += alphabet[entropy() % alphabet.size()];
}

std::uint64_t producer::acquire_number() {
  std::unique_lock lock{mutex_};
  has_capacity_.wait(lock, [this] { return next_number_ - oldest_number_ < window_size; });
  return next_number_++;
}

void producer::release_number(std::uint64_t number) {
  std::unique_lock lock{mutex_};
  released_.set(number % window_size);
  for (; released_.test(oldest_number_ % window_size); ++oldest_number_)
    released_.reset(oldest_number_ % window_size);
  // Waking a waiter at every release would prevent its adds from being batched.
  const bool is_half_empty = next_number_ - oldest_number_ <= window_size / 2;
  lock.unlock();
  if (is_half_empty)
    has_capacity_.notify_all();
}

} // namespace troupe::sdk::detail
