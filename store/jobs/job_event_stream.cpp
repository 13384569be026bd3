#include "store/jobs/job_event_stream.hpp"

#include "store/types/stream_key.hpp"

namespace troupe {

void append_job_event(const queue_key& queue, std::string_view id, std::string_view event,
                      std::int64_t memory_limit) {
  // The stream may grow to this length even above the memory limit.
  constexpr std::size_t min_length_when_full = 100;
  stream_key events{key{queue.get_database(), queue->events_key()}};
  if (events.exists() && events.type() != stream_key::kind)
    return;
  const auto next = events->next_id(queue.context().get_wall_time().time_since_epoch().count());
  if (!next)
    return;
  std::size_t max_length = queue->settings()[setting::events_length];
  // The 1% margin is for a cache, which stays at the limit and evicts at its next write.
  if (get_used_memory() - memory_limit > memory_limit / 100)
    max_length = std::min(max_length, std::max<std::size_t>(events->length, min_length_when_full));
  events.append(*next,
                std::to_array<std::string_view>({"event", event, "id", id, "queue", queue.name()}));
  if (events->length > max_length)
    events.trim(events->length - max_length);
}

} // namespace troupe
