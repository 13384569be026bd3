#pragma once

#include "store/base/error.hpp"

#include <algorithm>

namespace troupe {

/// CLIENT LIST shows labels unquoted, so they must be printable and contain no spaces.
inline std::expected<void, error> check_client_label(std::string_view field_name,
                                                     std::string_view label) {
  constexpr std::size_t max_label_bytes = std::size_t{16} << 10;
  if (label.size() > max_label_bytes)
    return make_error("{} cannot be longer than {} bytes.", field_name, max_label_bytes);
  if (std::ranges::any_of(label, [](char byte) { return byte < '!' || byte > '~'; }))
    return make_error("{} cannot contain spaces, newlines or special characters.", field_name);
  return {};
}

} // namespace troupe
