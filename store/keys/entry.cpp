#include "store/keys/entry.hpp"

#include "store/containers/timed_fields.hpp"

#include <array>

namespace troupe {

std::string_view get_type_name(value_type type) {
  constexpr auto names =
      std::to_array<std::string_view>({"string", "list", "hash", "set", "zset", "queue", "stream"});
  return names.at(static_cast<std::size_t>(type));
}

store_time entry::find_earliest_field_expiry(const store_clock& clock) const {
  if (on_heap())
    return heap()->next_field_expiry(clock);
  return timed_fields::is_encoding_of(payload()) ? timed_fields{payload()}.find_earliest(clock)
                                                 : store_time::max();
}

} // namespace troupe
