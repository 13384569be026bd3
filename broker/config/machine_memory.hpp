#pragma once

#include <cstdint>
#include <string>

namespace troupe {

/// Returns the physical memory size, or the lowest cgroup limit if that is smaller. `root` is the
/// directory that contains `proc` and `sys`.
std::int64_t get_available_memory_bytes(const std::string& root = "");

} // namespace troupe
