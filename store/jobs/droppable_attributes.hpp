#pragma once

#include "store/jobs/job.hpp"

// The attributes of a finished job that are dropped with its payload.

namespace troupe {

std::int64_t count_droppable_attribute_bytes(const job& ended);
/// The job's attributes without the droppable ones.
std::string get_retained_attributes(const job& ended);

} // namespace troupe
