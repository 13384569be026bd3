#pragma once

#include "store/jobs/queue_key.hpp"

namespace troupe {

/// Appends `event` of job `id` to the stream that the queue's EVENTS setting names, and trims the
/// stream to EVENTS-MAXLEN. Above `memory_limit` the stream stops growing. Does nothing if that key
/// holds another type, since a job must not fail because of its event.
void append_job_event(const queue_key& queue, std::string_view id, std::string_view event,
                      std::int64_t memory_limit);

} // namespace troupe
