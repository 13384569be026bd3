#include "store/base/expect.hpp"
#include "store/rdb/output.hpp"
#include "store/rdb/packed_list.hpp"
#include "store/types/hash_key.hpp"
#include "store/types/list_key.hpp"
#include "store/types/set_key.hpp"
#include "store/types/stream_key.hpp"
#include "store/types/string_key.hpp"
#include "store/types/zset_key.hpp"

// Collections are written in their plain encodings, which every version can read.

namespace troupe::rdb {

namespace {

[[gnu::flatten]] void write_list(output& out, const list_key& list) {
  out.length(list.size());
  list.walk(side::front, 0, [&](std::string_view item) {
    out.string(item);
    return true;
  });
}

void write_set(output& out, const set_key& set) {
  out.length(set.size());
  set.for_each([&](std::string_view member) { out.string(member); });
}

/// Writes in descending order, in which Redis builds its skip list fastest.
void write_zset(output& out, const zset_key& zset) {
  out.length(zset.size());
  zset.walk({0, zset.size()}, true, [&](scored_member member) {
    out.string(member.name);
    out.little_endian(member.score);
  });
}

void write_hash(output& out, const hash_key& hash, code encoding) {
  const auto expiry_ms = [&](field item) -> std::optional<std::int64_t> {
    const std::optional<due_time> time = hash.get_field_expiry(item.name);
    return time ? std::optional{hash.context().clock.to_wall(*time).time_since_epoch().count()}
                : std::nullopt;
  };
  std::int64_t earliest_ms = INT64_MAX;
  if (encoding == code::expiring_hash) {
    hash.for_each_field([&](field item) {
      earliest_ms = std::min(earliest_ms, expiry_ms(item).value_or(INT64_MAX));
    });
    out.little_endian(earliest_ms);
  }
  out.length(hash.size());
  hash.for_each_field([&](field item) {
    if (encoding == code::expiring_hash)
      out.length(expiry_ms(item).value_or(earliest_ms - 1) - earliest_ms + 1);
    out.string(item.name);
    out.string(item.value);
    if (encoding == code::valkey_expiring_hash)
      out.little_endian(expiry_ms(item).value_or(-1));
  });
}

void write_id(output& out, stream_id id) {
  out.length(id.ms);
  out.length(id.sequence);
}

void write_raw_id(output& out, stream_id id) {
  out.little_endian(boost::endian::native_to_big(id.ms));
  out.little_endian(boost::endian::native_to_big(id.sequence));
}

struct entry_fields {
  void take(const stream_entry& item) {
    names.clear();
    values.clear();
    item.for_each_string([&](std::string_view text) {
      (names.size() == values.size() ? names : values).push_back(text);
    });
  }

  std::vector<std::string_view> names;
  std::vector<std::string_view> values;
};

void write_node(output& out, const stream_block& block) {
  const stream_id base = block.first_id();
  entry_fields fields;
  fields.take(block.at(0));
  const std::vector<std::string_view> shared = fields.names;
  listpack_writer items{out.reader};
  items.add(static_cast<std::int64_t>(block.size()));
  items.add(0); // The deleted entries.
  items.add(std::ssize(shared));
  for (const std::string_view name : shared)
    items.add(name);
  items.add(0);

  for (std::size_t index = 0; index < block.size(); ++index) {
    const stream_entry item = block.at(index);
    fields.take(item);
    const bool shares = fields.names == shared;
    const std::int64_t count = std::ssize(fields.names);
    items.add(shares ? entry_shares_names : 0);
    items.add(static_cast<std::int64_t>(item.id.ms - base.ms));
    items.add(static_cast<std::int64_t>(item.id.sequence - base.sequence));
    if (!shares)
      items.add(count);
    for (std::int64_t field_index = 0; field_index < count; ++field_index) {
      if (!shares)
        items.add(fields.names[field_index]);
      items.add(fields.values[field_index]);
    }
    items.add(shares ? count + 3 : 2 * count + 4);
  }
  out.length(sizeof(base));
  write_raw_id(out, base);
  out.string(items.finish());
  out.has_ambiguous_item |= items.has_ambiguous_item();
}

void write_group(output& out, const stream_group& group, code encoding, const store_clock& clock) {
  out.string(group.name);
  write_id(out, group.position.last_delivered);
  out.length(group.position.entries_read);
  out.length(group.pending.size());
  group.pending.for_each([&](const pending_entry* item) {
    write_raw_id(out, item->id);
    out.little_endian(to_wall_ms(clock, item->delivered_ms));
    out.length(item->deliveries);
  });
  out.length(group.consumers.size());
  for (const auto& [name, consumer] : group.consumers) {
    out.string(name);
    out.little_endian(to_wall_ms(clock, consumer.seen_ms));
    if (encoding == code::stream_with_activity)
      out.little_endian(to_wall_ms(clock, consumer.active_ms));
    out.length(consumer.pending.size());
    consumer.pending.for_each([&](const pending_entry* item) { write_raw_id(out, item->id); });
  }
}

void write_stream(output& out, const stream& source, code encoding, const store_clock& clock) {
  out.length(source.blocks.size());
  source.blocks.for_each([&](const stream_block* block) { write_node(out, *block); });
  out.length(source.length);
  write_id(out, source.history.last_id);
  write_id(out, source.first_id());
  write_id(out, source.history.max_deleted);
  out.length(source.history.entries_added);
  out.length(source.groups.size());
  for (const auto& [name, group] : source.groups)
    write_group(out, group, encoding, clock);
}

} // namespace

bool has_value(const key& source) {
  return source.holds(value_type::hash) ? hash_key{source}.size() > 0 : source.exists();
}

bool has_expiring_fields(const key& source) {
  return source.holds(value_type::hash) && hash_key{source}.has_expiring_fields();
}

code choose_encoding(const key& source, version reader) {
  expect(source.type() != value_type::queue, "a job queue is not written as RDB");
  switch (source.type()) {
  case value_type::list:
    return code::list;
  case value_type::set:
    return code::set;
  case value_type::zset:
    return code::zset;
  case value_type::hash:
    if (reader < version::redis_7_4 || !has_expiring_fields(source))
      return code::hash;
    return reader == version::valkey_9 ? code::valkey_expiring_hash : code::expiring_hash;
  case value_type::stream:
    return reader < version::redis_7_2 ? code::stream_with_history : code::stream_with_activity;
  default:
    return code::string;
  }
}

void write_value(output& out, const key& source, code encoding) {
  switch (source.type()) {
  case value_type::list:
    return write_list(out, list_key{source});
  case value_type::set:
    return write_set(out, set_key{source});
  case value_type::zset:
    return write_zset(out, zset_key{source});
  case value_type::hash:
    return write_hash(out, hash_key{source}, encoding);
  case value_type::stream:
    return write_stream(out, *stream_key{source}, encoding, source.context().clock);
  default:
    return out.string(string_key{source}.value());
  }
}

} // namespace troupe::rdb
