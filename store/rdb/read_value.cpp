#include "store/base/hash.hpp"
#include "store/base/numbers.hpp"
#include "store/rdb/packed_list.hpp"
#include "store/rdb/value.hpp"
#include "store/types/string_key.hpp"

#include <absl/container/flat_hash_set.h>

#include <cmath>

namespace troupe::rdb {

namespace {

using enum packed_list::form;

/// The approximate memory overhead of an item, while it is decoded and once it is stored.
constexpr std::size_t item_overhead_bytes = 32;

std::string_view charge_string(input& in, std::string_view text) {
  if (text.size() > max_string_bytes)
    throw unsupported_data_error{"a string is longer than 512 MB"};
  in.charge(text.size() + item_overhead_bytes);
  return text;
}

void read_strings(input& in, value& result, std::size_t per_item) {
  for (std::uint64_t remaining = in.length(); remaining > 0; --remaining)
    for (std::size_t index = 0; index < per_item; ++index)
      add_string(in, result, in.string());
}

void read_packed_strings(input& in, value& result, packed_list::form kind) {
  for (packed_list items{in, kind}; !items.done();)
    add_string(in, result, items.text());
}

void read_list_nodes(input& in, value& result, packed_list::form kind) {
  constexpr std::uint64_t plain = 1;
  constexpr std::uint64_t packed = 2;
  for (std::uint64_t remaining = in.length(); remaining > 0; --remaining) {
    const std::uint64_t container = kind == listpack ? in.length() : packed;
    require(container == plain || container == packed, "a list's node has an unknown form");
    container == plain ? add_string(in, result, in.string())
                       : read_packed_strings(in, result, kind);
  }
}

void read_intset(input& in, value& result) {
  cursor numbers{in.string()};
  const std::uint64_t width = numbers.little_endian<std::uint32_t>();
  const std::uint64_t count = numbers.little_endian<std::uint32_t>();
  require((width == 2 || width == 4 || width == 8) && width * count == numbers.rest.size(),
          "a set of integers has the wrong size");
  while (!numbers.rest.empty())
    add_string(in, result, in.format_integer(numbers.integer(width)));
}

void add_member(input& in, value& result, std::string_view name, std::optional<double> score) {
  require(score && !std::isnan(*score), "a score is not a number");
  result.members.push_back({charge_string(in, name), *score});
}

std::optional<double> read_text_score(input& in) {
  const std::uint8_t size = in.byte();
  if (size >= 253)
    return size == 253 ? NAN : size == 254 ? INFINITY : -INFINITY;
  return to_double(in.take(size));
}

void read_members(input& in, value& result, code encoding) {
  for (std::uint64_t remaining = in.length(); remaining > 0; --remaining) {
    const std::string_view name = in.string();
    add_member(in, result, name,
               encoding == code::zset ? in.little_endian<double>() : read_text_score(in));
  }
}

void read_packed_members(input& in, value& result, packed_list::form kind) {
  for (packed_list items{in, kind}; !items.done();) {
    const std::string_view name = items.text();
    add_member(in, result, name, to_double(items.text()));
  }
}

void add_field_expiry(value& result, std::int64_t time_ms, bool expires) {
  require(!expires || time_ms >= 0, "a field has an impossible expiry time");
  result.field_expiries.push_back(
      expires ? std::optional{unix_ms{std::chrono::milliseconds{time_ms}}} : std::nullopt);
}

void read_expiring_hash(input& in, value& result) {
  const auto earliest_ms = in.little_endian<std::uint64_t>();
  for (std::uint64_t remaining = in.length(); remaining > 0; --remaining) {
    const std::uint64_t delta_ms = in.length();
    add_field_expiry(result, static_cast<std::int64_t>(earliest_ms + delta_ms - 1), delta_ms != 0);
    add_string(in, result, in.string());
    add_string(in, result, in.string());
  }
}

void read_expiring_hash_listpack(input& in, value& result) {
  in.little_endian<std::uint64_t>(); // The earliest time.
  for (packed_list items{in, listpack}; !items.done();) {
    add_string(in, result, items.text());
    add_string(in, result, items.text());
    const std::int64_t time_ms = items.integer();
    add_field_expiry(result, time_ms, time_ms != 0);
  }
}

void read_valkey_expiring_hash(input& in, value& result) {
  if (in.source_version != version::valkey_9)
    throw unsupported_data_error{"its hash was written by a release candidate of Redis 7.4"};
  for (std::uint64_t remaining = in.length(); remaining > 0; --remaining) {
    add_string(in, result, in.string());
    add_string(in, result, in.string());
    const auto time_ms = in.little_endian<std::int64_t>();
    add_field_expiry(result, time_ms, time_ms != -1);
  }
}

value_type read_contents(input& in, code encoding, value& result) {
  const auto form = encoding <= code::list_of_ziplists ? ziplist : listpack;
  switch (encoding) {
  case code::string:
    return add_string(in, result, in.string()), value_type::string;
  case code::list:
    return read_strings(in, result, 1), value_type::list;
  case code::list_ziplist:
    return read_packed_strings(in, result, form), value_type::list;
  case code::list_of_ziplists:
  case code::list_of_listpacks:
    return read_list_nodes(in, result, form), value_type::list;
  case code::set:
    return read_strings(in, result, 1), value_type::set;
  case code::set_intset:
    return read_intset(in, result), value_type::set;
  case code::set_listpack:
    return read_packed_strings(in, result, form), value_type::set;
  case code::zset:
  case code::zset_with_text_scores:
    return read_members(in, result, encoding), value_type::zset;
  case code::zset_ziplist:
  case code::zset_listpack:
    return read_packed_members(in, result, form), value_type::zset;
  case code::hash:
    return read_strings(in, result, 2), value_type::hash;
  case code::hash_ziplist:
  case code::hash_listpack:
    return read_packed_strings(in, result, form), value_type::hash;
  case code::expiring_hash:
    return read_expiring_hash(in, result), value_type::hash;
  case code::expiring_hash_listpack:
    return read_expiring_hash_listpack(in, result), value_type::hash;
  case code::valkey_expiring_hash:
    return read_valkey_expiring_hash(in, result), value_type::hash;
  case code::stream:
  case code::stream_with_history:
  case code::stream_with_activity:
  case code::stream_with_producers:
  case code::stream_with_released:
    return read_stream(in, encoding, result), value_type::stream;
  case code::early_module:
  case code::module:
    throw unsupported_data_error{fmt::format(
        "it is of the module type {}, and Troupe has no modules", decode_module_name(in.length()))};
  case code::array:
    throw unsupported_data_error{"it is an array, which Troupe does not have"};
  default:
    throw unsupported_data_error{
        fmt::format("its encoding, {}, is unknown", static_cast<int>(encoding))};
  }
}

template <class GetName>
void require_distinct(std::size_t count, GetName get_name) {
  absl::flat_hash_set<std::string_view,
                      decltype([](std::string_view name) { return hash_name(name); })>
      seen;
  seen.reserve(count);
  for (std::size_t index = 0; index < count; ++index)
    require(seen.insert(get_name(index)).second, "a field or member appears twice");
}

} // namespace

void add_string(input& in, value& result, std::string_view text) {
  result.strings.push_back(charge_string(in, text));
}

std::string decode_module_name(std::uint64_t id) {
  constexpr std::string_view letters =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
  std::string name;
  for (int shift = 58; shift >= 10; shift -= 6) // The last ten bits are a version.
    name += letters[id >> shift & 63];
  return name;
}

value read_value(input& in, code encoding) {
  value result;
  result.type = read_contents(in, encoding, result);
  require(result.type == value_type::stream || !result.strings.empty() || !result.members.empty(),
          "a collection is empty");
  if (result.type == value_type::set) {
    require_distinct(result.strings.size(),
                     [&](std::size_t index) { return result.strings[index]; });
  } else if (result.type == value_type::hash) {
    require(result.strings.size() % 2 == 0, "a field has no value");
    require_distinct(result.strings.size() / 2,
                     [&](std::size_t index) { return result.strings[2 * index]; });
  } else if (result.type == value_type::zset) {
    require_distinct(result.members.size(),
                     [&](std::size_t index) { return result.members[index].name; });
    std::sort(result.members.begin(), result.members.end());
  }
  return result;
}

} // namespace troupe::rdb
