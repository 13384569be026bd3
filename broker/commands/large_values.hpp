#pragma once

#include "actors/actor_keyspace.hpp"
#include "store/types/string_key.hpp"

// Memory checks for short requests that can cause large allocations.

namespace troupe {

/// Fails if `bytes` more would exceed `maxmemory`. Up to 1 MiB, the `flag::grows` check suffices.
inline std::expected<void, error> check_large_growth(const command_context& context,
                                                     std::size_t bytes) {
  constexpr std::size_t max_unchecked_bytes = std::size_t{1} << 20;
  return bytes > max_unchecked_bytes ? context.keyspace.limits().check_memory(bytes)
                                     : std::expected<void, error>{};
}

/// Call before writing each part of a reply that can be much larger than its source data. Reads are
/// allowed at `maxmemory`, so memory use may exceed it by up to `max_string_bytes`.
inline std::expected<void, error> check_large_reply(const command_context& context) {
  if (get_used_memory() - std::int64_t{max_string_bytes} >
      context.keyspace.limits().get_memory_limit()) [[unlikely]]
    return error{errc::out_of_memory, "reply would exceed 'maxmemory' by more than 512 MB"};
  return {};
}

/// Replies with the value of `source`, or null if the key does not exist.
inline std::expected<void, error> reply_with_string(const command_context& context,
                                                    const string_key& source) {
  if (source.is_sparse()) [[unlikely]]
    TRY(check_large_reply(context));
  source.reply_to(context.reply);
  return {};
}

} // namespace troupe
