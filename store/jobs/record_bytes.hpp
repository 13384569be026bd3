#pragma once

#include "store/base/memory.hpp"
#include "store/base/packed.hpp"

#include <array>
#include <string>

// The encoding of a queue's variable-length records: a sequence of varints and strings, identical
// in memory and on disk.

namespace troupe {

using stored_string = std::basic_string<char, std::char_traits<char>, counted_allocator<char>>;

struct record_writer {
  record_writer& number(std::uint64_t value) {
    std::array<char, varint_size(UINT64_MAX)> digits;
    bytes.append(digits.data(), put_varint(digits.data(), value));
    return *this;
  }
  record_writer& text(std::string_view value) {
    number(value.size()).bytes.append(value);
    return *this;
  }

  std::string bytes;
};

/// Reads what a `record_writer` wrote.
class record_reader {
public:
  explicit record_reader(std::string_view bytes) : at_(bytes.begin()), end_(bytes.end()) {}

  bool done() const { return at_ >= end_; }
  std::string_view rest() const { return {at_, end_}; }

  std::uint64_t number() { return take_varint(at_); }
  std::string_view text() { return take_packed(at_); }

private:
  const char* at_;
  const char* end_;
};

} // namespace troupe
