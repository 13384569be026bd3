#pragma once

#include <fmt/core.h>

#include <charconv>
#include <stdexcept>
#include <string_view>

namespace troupe {

/// Parses one reply that consists of lines and length-prefixed payloads.
///
/// Reading past the end marks the reply as incomplete; later reads are empty and checks pass. The
/// caller must then discard the values and parse the reply again when more bytes arrive.
class reply_cursor {
public:
  explicit reply_cursor(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] bool is_incomplete() const { return is_incomplete_; }
  [[nodiscard]] std::string_view rest() const { return rest_; }

  std::string_view read_line() { return read_payload(rest_.find('\r')); }

  /// Consumes `size` bytes and the following CRLF.
  std::string_view read_payload(std::size_t size) {
    is_incomplete_ = is_incomplete_ || size > rest_.size() || rest_.size() - size < 2;
    if (is_incomplete_)
      return {};
    const auto bytes = rest_.substr(0, size);
    rest_.remove_prefix(size + 2);
    return bytes;
  }

  /// Reads the payload whose size is the last field of `header`.
  std::string_view read_payload_after(std::string_view header) {
    return read_payload(parse_size(header.substr(header.rfind(' ') + 1)));
  }

  /// Reads a RESP integer or bulk string.
  std::string_view read_scalar() {
    const auto first = read_line();
    if (first.starts_with(':'))
      return first.substr(1);
    check(first.starts_with('$'), first);
    return is_incomplete_ ? first : read_payload(parse_size(first.substr(1)));
  }

  void expect_line(std::string_view expected) {
    const auto actual = read_line();
    check(actual == expected, actual);
  }

  void check(bool is_valid, std::string_view actual) const {
    if (!is_valid && !is_incomplete_)
      throw std::runtime_error(fmt::format("unexpected reply data: '{}'", actual));
  }

private:
  [[nodiscard]] std::size_t parse_size(std::string_view digits) const {
    std::size_t size = 0;
    check(std::from_chars(digits.begin(), digits.end(), size).ec == std::errc{}, digits);
    return size;
  }

  std::string_view rest_;
  bool is_incomplete_ = false;
};

} // namespace troupe
