#pragma once

#include "bench/load/loads.hpp"

#include <sys/types.h>

namespace troupe {

struct measurement_options {
  pid_t server_pid = 0;
  double warm_up_seconds = 0.1;
  double seconds = 1;
};

/// Runs `workload`, to completion if `is_fill`, and returns the statistics as one line of JSON.
std::string measure_load(load& workload, const measurement_options& options, bool is_fill,
                         const key_generator& keys);

} // namespace troupe
