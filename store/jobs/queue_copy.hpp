#pragma once

#include "store/jobs/queue_key.hpp"

namespace troupe {

/// Fills the absent key `target` with the contents of `source`. Each job gets a new number, in the
/// same order, since a number names one job in all queues.
void copy_queue(const queue_key& source, queue_key& target);

} // namespace troupe
