#pragma once

#include "store/base/hash.hpp"
#include "store/base/memory_charge.hpp"
#include "store/command/command_table.hpp"

#include <optional>
#include <vector>

namespace troupe {

/// The requests of one read, parsed and looked up. A connection fills it, and its client uses it
/// until all have run.
struct request_batch {
  enum class role : std::uint8_t {
    ordinary,
    /// A command in a native EXEC, which follows it in the batch.
    queued,
    /// A native request with an argument of a type that no command takes.
    ill_typed,
  };

  struct request {
    /// Null if `command_table::resolve` fails.
    const command_entry* spec;
    std::uint32_t first_arg_index;
    std::uint32_t arg_count;
    /// Of its first key, for prefetching; zero if it has none.
    std::uint64_t key_hash;
    /// Of a native request.
    std::uint32_t id;
    role kind;
  };

  /// Adds a request with the arguments from index `first` up to `end`.
  void add(const command_table& table, std::size_t first, std::size_t end, std::uint32_t id,
           role kind = role::ordinary) {
    const arguments added = std::span{args}.subspan(first, end - first);
    const command_entry* spec = table.resolve_command(added);
    std::size_t key_at = 0;
    if (spec != nullptr && !spec->is(flag::pubsub))
      key_at = spec->keys.first > 0 || spec->keys.count_index <= 0 ? spec->keys.first
                                                                   : spec->keys.count_index + 1;
    const bool keyed = key_at > 0 && key_at < added.size();
    requests.push_back({spec, static_cast<std::uint32_t>(first),
                        static_cast<std::uint32_t>(added.size()),
                        keyed ? hash_name(added[key_at]) : 0, id, kind});
  }

  arguments get_args(const request& target) const {
    return {args.data() + target.first_arg_index, target.arg_count};
  }

  bool is_native = false;
  shared_bytes block;
  std::vector<std::string_view> args;
  std::vector<request> requests;
  /// For `args`, `requests` and the text of native numbers.
  memory_charge memory;
  /// What is wrong with the bytes after the last request.
  std::optional<error> protocol_error;
};

} // namespace troupe
