#pragma once

#include "store/disk/disk.hpp"

// Files of one line of text, which are replaced atomically.

namespace troupe {

std::expected<bool, error> has_file(disk& directory, const std::string& name);

/// Returns `fields`, a space, their checksum and a newline.
std::string append_checksum(std::string_view fields);

/// Empty if the file does not exist.
std::expected<std::string, error> read_small_file(disk& directory, const std::string& name);
/// Writes and syncs `text` under a temporary name, and returns that name for `publish`.
std::expected<std::string, error> stage_small_file(disk& directory, const std::string& name,
                                                   std::string_view text);
std::expected<void, error> write_small_file(disk& directory, const std::string& name,
                                            std::string_view text);

} // namespace troupe
