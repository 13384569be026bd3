#pragma once

#include "troupe/job.hpp"

#include <format>

namespace troupe::sdk::detail {

inline std::string format_stop_reason(const job& stopped_job) {
  switch (stopped_job.get_stop_reason()) {
  case stop_reason::cancelled:
    return "the job was cancelled or deleted";
  case stop_reason::lease_lost:
    return "the job's lease was lost";
  case stop_reason::timeout:
    return std::format("the attempt exceeded its TIMEOUT of {} ms", stopped_job.timeout.count());
  default:
    return "the worker's grace period ended";
  }
}

} // namespace troupe::sdk::detail
