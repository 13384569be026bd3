#pragma once

#include "call.hpp"

#include <condition_variable>
#include <mutex>
#include <optional>

namespace troupe::sdk::detail {

class router;

/// A call whose result is delivered through a future.
struct awaited_call : call {
  using call::call;

  void complete(value&& reply) override {
    {
      const std::lock_guard lock{mutex};
      result = std::move(reply);
    }
    completed.notify_all();
  }

  const value& wait_for_result() {
    std::unique_lock lock{mutex};
    completed.wait(lock, [this] { return result.has_value(); });
    return *result;
  }

  std::weak_ptr<router> owner;
  std::mutex mutex;
  std::condition_variable completed;
  std::optional<value> result;
  bool is_result_taken = false;
};

} // namespace troupe::sdk::detail
