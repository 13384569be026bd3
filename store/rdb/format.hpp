#pragma once

#include <cstdint>
#include <string_view>

// The constants of RDB, the format of Redis's dump files and of DUMP's payloads.

namespace troupe::rdb {

/// Named after the first release that reads it. Valkey up to 8 reads those up to `redis_7_2`.
enum class version : std::uint16_t {
  redis_5 = 9,
  redis_7_0 = 10,
  redis_7_2 = 11,
  redis_7_4 = 12,
  redis_8_8 = 14,
  newest_redis = 15,
  valkey_9 = 80,
};

constexpr bool is_known(version number) {
  return (number > version{} && number <= version::newest_redis) || number == version::valkey_9;
}

/// The first byte of each item in a file: the encoding of a key's value, or an opcode.
enum class code : std::uint8_t {
  string = 0,
  list = 1,
  set = 2,
  zset_with_text_scores = 3,
  hash = 4,
  zset = 5,
  early_module = 6,
  module = 7,
  list_ziplist = 10,
  set_intset = 11,
  zset_ziplist = 12,
  hash_ziplist = 13,
  list_of_ziplists = 14,
  stream = 15,
  hash_listpack = 16,
  zset_listpack = 17,
  list_of_listpacks = 18,
  stream_with_history = 19,
  set_listpack = 20,
  stream_with_activity = 21,
  valkey_expiring_hash = 22,
  expiring_hash = 24,
  expiring_hash_listpack = 25,
  stream_with_producers = 26,
  stream_with_released = 27,
  array = 28,

  module_metadata_or_slot_import = 243,
  slot_sizes = 244,
  library = 245,
  module_state = 247,
  idle_time = 248,
  frequency = 249,
  property = 250,
  table_sizes = 251,
  expiry_ms = 252,
  expiry_seconds = 253,
  database = 254,
  end = 255,
};

/// First bytes of a length or string. Below `length_14`, the byte itself is the length.
enum prefix : std::uint8_t {
  length_14 = 0x40,
  length_32 = 0x80,
  length_64 = 0x81,
  integer_8 = 0xc0,
  integer_16 = 0xc1,
  integer_32 = 0xc2,
  compressed = 0xc3,
};

/// The flags of an entry in a stream's node.
constexpr std::int64_t entry_is_deleted = 1;
constexpr std::int64_t entry_shares_names = 2;

/// CRC-64/Jones of `bytes`, continuing from the checksum `previous`.
std::uint64_t checksum(std::string_view bytes, std::uint64_t previous = 0);

} // namespace troupe::rdb
