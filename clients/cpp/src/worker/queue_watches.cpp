#include "queue_watches.hpp"

#include "call_errors.hpp"
#include "error_codes.hpp"

#include <format>

namespace troupe::sdk::detail {

bool queue_watches::watch_queue(const std::string& queue, std::uint64_t take_version) {
  queue_watch& watch = watches_[queue];
  if (!is_prefetch_allowed_ || take_version < watch.invalidated_version)
    return false;
  if (watch.in_flight_call)
    return true;
  const auto on_reply = [this, queue, &watch](value&& reply, call&) {
    watch = {.in_flight_call = nullptr, .invalidated_version = ++version_};
    if (is_permanent_error(reply) && std::exchange(is_prefetch_allowed_, false))
      log_.write_line(std::format("prefetch is disabled, because QUEUE.WATCH failed: {:?}",
                                  format_error(reply)));
    events_.on_prefetch_invalidated(queue);
    events_.on_state_changed();
  };
  // It is not retried, so a lost connection also invalidates the prefetched jobs.
  watch.in_flight_call =
      channel_.enqueue_call({"QUEUE.WATCH", queue, 0}, on_reply, idempotence::non_retryable);
  return true;
}

void queue_watches::cancel_watches() {
  for (const auto& [queue, watch] : watches_)
    if (watch.in_flight_call)
      channel_.cancel_call(watch.in_flight_call);
}

} // namespace troupe::sdk::detail
