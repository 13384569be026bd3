#pragma once

#include "store/disk/format.hpp"

namespace troupe {

class dataset;

/// Replaces the snapshot of a locked directory, on the calling thread.
std::expected<void, error> write_snapshot(dataset& data, disk& directory,
                                          const file_header& header);

/// Makes a corrupt directory usable: copies every file that could not be loaded, then replaces the
/// data with a snapshot of what could. Returns messages for the operator.
std::expected<std::vector<std::string>, error> repair(disk& directory, std::uint32_t databases,
                                                      std::uint64_t seed);

} // namespace troupe
