#pragma once

#include "store/base/bytes.hpp"
#include "store/base/error.hpp"
#include "store/rdb/format.hpp"

#include <absl/functional/function_ref.h>
#include <boost/endian/conversion.hpp>

#include <memory_resource>
#include <stdexcept>

namespace troupe::rdb {

/// The readers throw these two exceptions, which `read_payload` and `load_file` convert to errors.
struct corrupt_data_error : std::runtime_error {
  using runtime_error::runtime_error;
};
/// The data is valid, but this server cannot store it.
struct unsupported_data_error : std::runtime_error {
  using runtime_error::runtime_error;
};

inline void require(bool condition, const char* message) {
  if (!condition) [[unlikely]]
    throw corrupt_data_error{message};
}

/// A bounds-checked reader of a byte range.
struct cursor {
  std::string_view take(std::uint64_t count) {
    require(count <= rest.size(), "it is cut short, or a length is wrong");
    const std::string_view taken{rest.data(), count};
    rest.remove_prefix(count);
    return taken;
  }
  template <class Number>
  Number little_endian() {
    return load<Number>(take(sizeof(Number)).data());
  }
  template <class Number>
  Number big_endian() {
    return boost::endian::big_to_native(little_endian<Number>());
  }
  std::uint8_t byte() { return little_endian<std::uint8_t>(); }
  std::uint8_t peek() const { return cursor{rest}.byte(); }
  /// A signed, little-endian number of 1 to 8 bytes.
  std::int64_t integer(std::size_t width);

  std::string_view rest;
};

/// Reads RDB's lengths and strings. A string is a view of the source, or else of memory that is
/// held until `release`.
class input : public cursor {
public:
  /// Returns whether one value may use this many bytes. It is not called for small values.
  using memory_check = absl::FunctionRef<bool(std::size_t)>;

  input(std::string_view source, memory_check has_memory)
      : cursor{source}, has_memory_(has_memory) {}

  std::uint64_t length();
  std::string_view string() { return peek() < length_14 ? take(byte()) : read_encoded_string(); }
  std::string_view format_integer(std::int64_t number);

  /// Counts memory that the value will take. Compression lets that far exceed the source's size.
  void charge(std::size_t bytes) {
    if ((charged_bytes_ += bytes) > granted_bytes_) [[unlikely]]
      request_memory();
  }
  std::size_t charged() const { return charged_bytes_; }
  /// Ends a value.
  void release();

  version source_version{};

private:
  static constexpr std::size_t grant_bytes = 1 << 20;

  std::string_view read_encoded_string();
  std::string_view decompress();
  void request_memory();

  memory_check has_memory_;
  std::size_t charged_bytes_ = 0;
  std::size_t granted_bytes_ = grant_bytes;
  std::pmr::monotonic_buffer_resource string_arena_;
};

} // namespace troupe::rdb
