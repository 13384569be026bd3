#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace troupe {

using slot_number = std::uint16_t;
constexpr std::size_t slot_count = 16384;

/// The text between the first `{` of `name` and the next `}`, unless it is empty.
std::optional<std::string_view> find_hash_tag(std::string_view name);
/// Redis Cluster's slot for a key: the CRC16 of its hash tag, or else of the whole name.
slot_number get_key_slot(std::string_view name);

struct slot_range {
  bool operator==(const slot_range&) const = default;

  bool contains(slot_number slot) const { return first <= slot && slot <= last; }
  std::size_t size() const { return last - first + 1; }

  slot_number first = 0;
  slot_number last = 0;
};

} // namespace troupe
