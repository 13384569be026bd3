#pragma once

#include "store/base/packed.hpp"

#include <algorithm>

// An item is a packed string followed by its length again with the bytes reversed, so that a run of
// items can be read from either end.

namespace troupe {

enum class side : std::uint8_t { front, back };

constexpr std::size_t item_size(std::string_view item) {
  return packed_size(item) + varint_size(item.size());
}

inline char* put_item(char* to, std::string_view item) {
  char* trailer = put_packed(to, item);
  char* end = put_varint(trailer, item.size());
  std::reverse(trailer, end);
  return end;
}

/// Reads the item that starts at `from`, and moves `from` past it.
inline std::string_view take_item(const char*& from) {
  const char* start = from;
  const std::string_view item = take_packed(from);
  from += item.data() - start;
  return item;
}

/// Reads the item that ends at `end`, and moves `end` to its start.
inline std::string_view take_item_before(const char*& end) {
  std::size_t size = static_cast<unsigned char>(*--end);
  std::size_t length_bytes = 1;
  if (size >= 0x80) [[unlikely]] {
    for (size &= 0x7f; static_cast<unsigned char>(*end) >= 0x80; ++length_bytes)
      size |= static_cast<std::size_t>(*--end & 0x7f) << (7 * length_bytes);
  }
  end -= size + length_bytes;
  return {end + length_bytes, size};
}

/// A view of `count` contiguous items.
struct item_run {
  std::size_t bytes() const { return end - begin; }

  /// Returns the start of item `index`, or `end` if `index == count`.
  const char* seek(std::size_t index) const {
    const bool from_front = index <= count / 2;
    const char* cursor = from_front ? begin : end;
    if (from_front)
      for (; index > 0; --index)
        take_item(cursor);
    else
      for (; index < count; ++index)
        take_item_before(cursor);
    return cursor;
  }

  /// Returns the items in the index range [first, last).
  item_run slice(std::size_t first, std::size_t last) const {
    const item_run rest{seek(first), end, count - first};
    return {rest.begin, rest.seek(last - first), last - first};
  }

  /// Calls `visit(item)` starting at the end `from`, after `skipped` items, until it returns false.
  /// Returns false if `visit` did.
  template <class Visitor>
  bool walk(side from, std::size_t skipped, Visitor& visit) const {
    if (from == side::front) {
      for (const char* cursor = seek(skipped); cursor != end;)
        if (!visit(take_item(cursor)))
          return false;
    } else {
      for (const char* cursor = seek(count - skipped); cursor != begin;)
        if (!visit(take_item_before(cursor)))
          return false;
    }
    return true;
  }

  /// Writes the items that differ from `value` to `to`, which may be `begin`.
  item_run copy_without(std::string_view value, char* to) const {
    item_run kept{to, to, 0};
    for (const char* cursor = begin; cursor != end;) {
      const char* start = cursor;
      if (take_item(cursor) != value) {
        std::memmove(to + kept.bytes(), start, cursor - start);
        kept.end += cursor - start;
        ++kept.count;
      }
    }
    return kept;
  }

  const char* begin = nullptr;
  const char* end = nullptr;
  std::size_t count = 0;
};

} // namespace troupe
