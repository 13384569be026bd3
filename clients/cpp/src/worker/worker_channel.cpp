#include "worker_channel.hpp"

#include "router.hpp"

namespace troupe::sdk::detail {

const server_limits& worker_channel::get_limits() const {
  return router_->get_limits();
}

void worker_channel::flush() {
  router_->submit_calls(batch_);
}

void worker_channel::cancel_call(call_ptr target) {
  flush(); // `target` may still be in the batch.
  router_->cancel_call(std::move(target));
}

} // namespace troupe::sdk::detail
