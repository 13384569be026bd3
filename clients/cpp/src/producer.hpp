#pragma once

#include <bitset>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <string>

namespace troupe::sdk::detail {

/// Numbers a client's adds for ONCE. Thread-safe.
///
/// Invariant: the numbers of the unanswered adds span at most the server's deduplication window, so
/// each of them is idempotent.
class producer {
public:
  producer();

  const std::string& name() const { return name_; }
  /// Blocks while the window is full.
  std::uint64_t acquire_number();
  void release_number(std::uint64_t number);

private:
  static constexpr std::size_t window_size = 4096;

  std::string name_;
  std::mutex mutex_;
  std::condition_variable has_capacity_;
  std::uint64_t next_number_ = 1;
  std::uint64_t oldest_number_ = 1;
  std::bitset<window_size> released_;
};

} // namespace troupe::sdk::detail
