#pragma once

#include "store/base/scored_member.hpp"
#include "store/keys/key.hpp"
#include "store/rdb/input.hpp"
#include "store/types/stream.hpp"

#include <vector>

namespace troupe::rdb {

struct group_contents {
  struct consumer {
    std::string_view name;
    std::int64_t seen_ms;
    std::int64_t active_ms;
  };
  struct delivery {
    stream_id id;
    std::int64_t time_ms;
    std::uint64_t count;
    std::optional<std::string_view> owner;
  };

  std::string_view name;
  group_position position;
  std::vector<consumer> consumers;
  std::vector<delivery> pending;
};

/// The decoded value of one key. It is valid until `input::release`.
///
/// Invariant: storing it breaks no rule of its type. Names are distinct, ids increase, no score is
/// NaN, each pending entry has an owner, and only a stream is empty.
struct value {
  value_type type{};
  /// A string; the items of a list or set; or the names and values of a hash or stream, in turn.
  std::vector<std::string_view> strings;
  /// One for each field of a hash, or none.
  std::vector<std::optional<unix_ms>> field_expiries;
  /// A sorted set, in order.
  std::vector<scored_member> members;
  /// A stream's entries, and how many of `strings` each has.
  std::vector<std::pair<stream_id, std::size_t>> entries;
  stream_history history;
  std::vector<group_contents> groups;
  /// Describes the data of the source that was changed or omitted.
  std::vector<std::string_view> changes;
};

/// These throw `corrupt_data_error` and `unsupported_data_error`.
value read_value(input& in, code encoding);
void read_stream(input& in, code encoding, value& result);
void add_string(input& in, value& result, std::string_view text);

/// The name of a module's data type, which is encoded in its `id`.
std::string decode_module_name(std::uint64_t id);

/// Replaces any value of `target`. Expired fields are omitted, so the key may not exist afterwards.
void store_value(const value& contents, key& target, std::optional<due_time> expiry);

} // namespace troupe::rdb
