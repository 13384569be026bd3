#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace troupe {

/// How a command accesses one key, as bits.
struct key_use {
  using bits = std::uint8_t;

  enum bit : bits {
    /// Reads only the key's existence, type or size.
    measures = 1 << 0,
    /// Returns, copies or depends on the value.
    reads = 1 << 1,
    inserts = 1 << 2,
    updates = 1 << 3,
    deletes = 1 << 4,
    /// Discards the old value without reading it.
    replaces = 1 << 5,

    edits = reads | updates,
    takes = reads | deletes,
    creates = replaces | inserts,
    overwrites = replaces | updates,
    removes = replaces | deletes,

    writes = inserts | updates | deletes,
  };
};

/// How a command accesses each of its keys. The ACL check requires the matching permissions.
struct key_uses {
  using narrowing = key_use::bits (*)(std::span<const std::string_view> args);

  constexpr key_uses(key_use::bits all = 0, narrowing narrow_first = nullptr)
      : key_uses(all, all, narrow_first) {}
  constexpr key_uses(key_use::bits first, key_use::bits others, narrowing narrow_first = nullptr)
      : first{first}, others{others}, narrow_first{narrow_first} {}

  bool is_specified() const { return first != 0; }

  key_use::bits first;
  key_use::bits others;
  /// For a command such as SET: returns the subset of `first` that its options require.
  narrowing narrow_first = nullptr;
};

} // namespace troupe
