#include "broker/config/machine_memory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include <unistd.h>

namespace troupe {

std::int64_t get_available_memory_bytes(const std::string& root) {
  std::int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  std::ifstream cgroups{root + "/proc/self/cgroup"};
  // Lines are `0::/path` in version 2, and `4:memory:/path` in version 1. Parent limits apply.
  for (std::string id, controllers, path; std::getline(cgroups, id, ':') &&
                                          std::getline(cgroups, controllers, ':') &&
                                          std::getline(cgroups, path);) {
    if (!controllers.empty() && controllers != "memory")
      continue;
    std::filesystem::path cgroup_directory = fmt::format("{}/sys/fs/cgroup/{}", root, controllers);
    for (const auto& part : std::filesystem::path{path}) {
      cgroup_directory /= part.relative_path();
      std::ifstream file{cgroup_directory /
                         (controllers.empty() ? "memory.max" : "memory.limit_in_bytes")};
      if (std::int64_t limit = 0; file >> limit)
        bytes = std::min(bytes, limit);
    }
  }
  return bytes;
}

} // namespace troupe
