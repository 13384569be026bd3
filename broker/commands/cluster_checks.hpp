#pragma once

#include "store/command/command.hpp"

namespace troupe {

// For `command_spec::with_cluster_check`.

std::expected<void, error> reject_in_cluster(arguments args);
std::expected<void, error> check_select_in_cluster(arguments args);
std::expected<void, error> check_copy_in_cluster(arguments args);
std::expected<void, error> check_sort_in_cluster(arguments args);

} // namespace troupe
