#pragma once

#include "store/base/packed.hpp"

#include <string_view>

namespace troupe {

/// A hash field, or a set member, whose `value` is empty.
struct field {
  std::string_view name;
  std::string_view value;
};

/// The encoding of a field: the name size, the value size if `WithValue`, then the bytes of both.
/// The sizes come first so that a search skips a record with the latency of one load.
template <bool WithValue>
class field_record {
public:
  field_record() = delete;
  field_record(const field_record&) = delete;

  static std::size_t get_encoded_size(field item) {
    return packed_size(item.name) + (WithValue ? packed_size(item.value) : 0);
  }

  /// Fills `get_encoded_size(item)` bytes.
  static field_record* write(void* to, field item) {
    char* bytes = put_varint(static_cast<char*>(to), item.name.size());
    if constexpr (WithValue)
      put(put(put_varint(bytes, item.value.size()), item.name), item.value);
    else
      put(bytes, item.name);
    return static_cast<field_record*>(to);
  }

  /// Reads a record, and moves `from` past it.
  static field take(const char*& from) {
    const std::size_t name_size = take_varint(from);
    const std::size_t value_size = WithValue ? take_varint(from) : 0;
    const char* name = from;
    from += name_size + value_size;
    return {{name, name_size}, {name + name_size, value_size}};
  }

  field read() const {
    const char* from = reinterpret_cast<const char*>(this);
    return take(from);
  }
  std::string_view name() const { return read().name; }
};

} // namespace troupe
