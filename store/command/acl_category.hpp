#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace troupe {

/// The ACL categories, as bits. Bit `n` is named `category_names[n]`.
struct category {
  enum : std::uint32_t {
    keyspace = 1 << 0,
    read = 1 << 1,
    write = 1 << 2,
    set = 1 << 3,
    sorted_set = 1 << 4,
    list = 1 << 5,
    hash = 1 << 6,
    string = 1 << 7,
    bitmap = 1 << 8,
    hyperloglog = 1 << 9,
    geo = 1 << 10,
    stream = 1 << 11,
    pubsub = 1 << 12,
    admin = 1 << 13,
    fast = 1 << 14,
    slow = 1 << 15,
    blocking = 1 << 16,
    dangerous = 1 << 17,
    connection = 1 << 18,
    transaction = 1 << 19,
    scripting = 1 << 20,
    queue = 1 << 21,
  };
};

/// Without the `@`, in the order in which Redis lists them.
inline constexpr auto category_names = std::to_array<std::string_view>(
    {"keyspace", "read",        "write",      "set",         "sortedset", "list",  "hash", "string",
     "bitmap",   "hyperloglog", "geo",        "stream",      "pubsub",    "admin", "fast", "slow",
     "blocking", "dangerous",   "connection", "transaction", "scripting", "queue"});

} // namespace troupe
