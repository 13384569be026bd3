#include "troupe/future.hpp"

#include "router.hpp"

namespace troupe::sdk {

bool future_base::wait_for(std::chrono::milliseconds timeout) const {
  std::unique_lock lock{call_->mutex};
  const auto has_result = [this] { return call_->result.has_value(); };
  return timeout.count() > 0 ? call_->completed.wait_for(lock, timeout, has_result) : has_result();
}

void future_base::cancel() const {
  if (const auto owner = call_->owner.lock(); owner && !is_ready())
    owner->cancel_call(call_);
}

value future_base::take_result() {
  std::unique_lock lock{call_->mutex};
  call_->completed.wait(lock, [this] { return call_->result.has_value(); });
  if (std::exchange(call_->is_result_taken, true))
    throw std::logic_error{"future::get can be called only once"};
  call_->result->throw_if_error();
  return std::move(*call_->result);
}

} // namespace troupe::sdk
