#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace troupe::sdk::detail {

using slot_number = std::int64_t;

inline constexpr slot_number hash_slot_count = 16384;

slot_number get_key_slot(std::string_view key);

/// `message` is that of a MOVED error: "slot host:port".
std::optional<slot_number> parse_moved_slot(std::string_view message);

} // namespace troupe::sdk::detail
