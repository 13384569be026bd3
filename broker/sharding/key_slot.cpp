#include "broker/sharding/key_slot.hpp"

#include <boost/crc.hpp>

namespace troupe {

std::optional<std::string_view> find_hash_tag(std::string_view name) {
  const std::size_t open = name.find('{');
  const std::size_t close = name.find('}', open);
  if (close == std::string_view::npos || close == open + 1)
    return std::nullopt;
  return name.substr(open + 1, close - open - 1);
}

slot_number get_key_slot(std::string_view name) {
  const std::string_view hashed = find_hash_tag(name).value_or(name);
  boost::crc_xmodem_t checksum;
  checksum.process_bytes(hashed.data(), hashed.size());
  return checksum() % slot_count;
}

} // namespace troupe
