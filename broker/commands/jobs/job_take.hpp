#pragma once

#include "actors/keyspace/command_context.hpp"

namespace troupe {

class queue_actors;

/// The handler of JOB.TAKE.
std::expected<void, error> take_jobs(command_context& context, queue_actors& actors,
                                     arguments rest);

} // namespace troupe
