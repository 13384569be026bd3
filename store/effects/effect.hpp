#pragma once

#include "store/base/output_buffer.hpp"
#include "store/base/scored_member.hpp"
#include "store/base/store_clock.hpp"
#include "store/base/stream_id.hpp"
#include "store/containers/item_run.hpp"

#include <optional>
#include <span>

namespace troupe {

/// One change of the data, as the log and snapshots hold it: a call of one mutator, with its
/// arguments. replay.cpp maps each back to that mutator, and docs/formats.md lists them.
///
/// The numbers are on disk. Append only, and never change what one means.
enum class effect : std::uint8_t {
  end_of_record = 0,
  // Global effects.
  flush = 1,
  swap = 2,
  library_set = 3,
  library_remove = 4,
  begin_term = 5,
  flush_but_queues = 8,
  job_counters = 9,
  clock_reading = 10,
  begin_group_term = 11,
  // Effects on a key.
  erase = 16,
  set_expiry = 17,
  move = 18,
  copy = 19,
  string_assign = 20,
  string_write = 21,
  list_push = 22,
  list_pop = 23,
  list_insert = 24,
  list_replace = 25,
  list_remove = 26,
  list_part = 27,
  hash_set = 28,
  hash_remove = 29,
  set_add = 30,
  set_remove = 31,
  zset_set = 32,
  zset_remove = 33,
  zset_remove_ranks = 34,
  zset_assign = 35,
  stream_append = 40,
  stream_remove = 41,
  stream_trim = 42,
  stream_set_history = 43,
  stream_restore = 44,
  stream_set_group = 45,
  stream_remove_group = 46,
  stream_set_consumer = 47,
  stream_remove_consumer = 48,
  stream_deliver = 49,
  stream_acknowledge = 50,
  queue_configure = 60,
  job_put = 61,
  job_status = 62,
  job_note = 63,
  job_remove = 64,
  queue_deliveries = 65,
  producer_receipt = 66,
  producer_remove = 67,
  cron_put = 68,
  cron_times = 69, // Only in formats 1 and 2.
  cron_remove = 70,
  string_set_bit = 71,
  string_write_bits = 72,
  string_add_bits = 73,
  string_combine = 74,
  string_splice = 75,
  hash_set_expiry = 80,
  job_drop_payload = 81,
  job_retire = 82,
  jobs_succeeded = 83,
  job_parent_ended = 84,
  cron_progress = 85,
};

constexpr std::uint8_t first_key_effect = 16;
/// Set in the code of an effect on the same key as the previous one; the key is then omitted.
constexpr std::uint8_t same_key_bit = 0x80;

struct key_address {
  std::uint32_t db;
  std::string_view name;
  std::uint64_t hash;
};

/// A string argument that the writer borrows instead of copying.
struct shared_text {
  std::string_view bytes;
  const shared_bytes& owner;
};

/// Encodes effects.
class effect_writer {
public:
  template <class... Arguments>
  void write(effect kind, const key_address& address, const Arguments&... arguments) {
    const auto code = static_cast<std::uint8_t>(kind);
    if (address.hash == last_hash_ && address.db == last_db_) {
      put_byte(code | same_key_bit);
    } else {
      char* to = output.reserve(max_number_bytes * 2 + address.name.size());
      *to++ = static_cast<char>(code);
      output.commit(put_packed(put_varint(to, address.db), address.name));
      last_hash_ = address.hash;
      last_db_ = address.db;
    }
    (add(arguments), ...);
  }

  template <class... Arguments>
  void write_global(effect kind, const Arguments&... arguments) {
    put_byte(static_cast<std::uint8_t>(kind));
    (add(arguments), ...);
    last_db_ = no_db;
  }

  void write_clock_reading(store_clock::reading current) {
    write_global(effect::clock_reading, current.time.time_since_epoch().count(),
                 current.wall_offset.count());
  }

  /// Ends the record. The next effect does not refer to any earlier key.
  void end_record() { write_global(effect::end_of_record); }

  output_buffer output;

private:
  static constexpr std::size_t max_number_bytes = 10;
  static constexpr std::uint32_t no_db = UINT32_MAX;

  void put_byte(std::uint8_t byte) {
    char* to = output.reserve(1);
    *to = static_cast<char>(byte);
    output.commit(to + 1);
  }

  template <class Number>
    requires std::is_integral_v<Number> || std::is_enum_v<Number>
  void add(Number number) {
    output.commit(put_varint(output.reserve(max_number_bytes), static_cast<std::uint64_t>(number)));
  }
  void add(double number) {
    output.append({reinterpret_cast<const char*>(&number), sizeof(number)});
  }
  void add(std::string_view text) {
    output.commit(put_packed(output.reserve(max_number_bytes + text.size()), text));
  }
  void add(const shared_text& text) {
    add(text.bytes.size());
    output.append(text.bytes, text.owner);
  }
  void add(std::optional<due_time> time) { add(time.value_or(store_time{}).get_bits()); }
  void add(const scored_member& member) {
    add(member.name);
    add(member.score);
  }
  void add(stream_id id) {
    add(id.ms);
    add(id.sequence);
  }
  template <class Item>
  void add(std::span<const Item> items) {
    add(items.size());
    for (const Item& item : items)
      add(item);
  }
  void add(const item_run& items) {
    add(items.count);
    for (const char* position = items.begin; position != items.end;)
      add(take_item(position));
  }

  std::uint64_t last_hash_ = 0;
  std::uint32_t last_db_ = no_db;
};

} // namespace troupe
