#include "hash_slot.hpp"

#include <boost/crc.hpp>

#include <charconv>

namespace troupe::sdk::detail {

slot_number get_key_slot(std::string_view key) {
  const std::size_t tag_start = key.find('{');
  if (const std::size_t tag_end = key.find('}', tag_start);
      tag_end < key.size() && tag_end != tag_start + 1)
    key = key.substr(tag_start + 1, tag_end - tag_start - 1);
  boost::crc_xmodem_t checksum;
  checksum.process_bytes(key.data(), key.size());
  return checksum() % hash_slot_count;
}

std::optional<slot_number> parse_moved_slot(std::string_view message) {
  std::uint16_t slot = 0;
  if (std::from_chars(message.data(), message.data() + message.size(), slot).ec != std::errc{})
    return std::nullopt;
  return slot;
}

} // namespace troupe::sdk::detail
