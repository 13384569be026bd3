#pragma once

#include "store/base/error.hpp"
#include "store/base/shared_bytes.hpp"

#include <cstdint>
#include <string_view>

namespace troupe {

/// Receives a reply as typed values, so that handlers are independent of the wire protocol. A
/// collection is written as its size followed by its elements.
class reply_sink {
public:
  virtual ~reply_sink() = default;

  virtual void write_ok() { write_status("OK"); }
  virtual void write_status(std::string_view text) = 0;
  virtual void write_error_reply(const error& reason) = 0;
  virtual void write_integer(std::int64_t value) = 0;
  virtual void write_double(double value) = 0;
  /// Like `write_double`, with the `digits` to use if the protocol encodes numbers as text.
  virtual void write_formatted_double(double value, std::string_view /*digits*/) {
    write_double(value);
  }
  /// User data.
  virtual void write_bulk(std::string_view bytes) = 0;
  /// User data that lies in `owner`, which the sink may retain instead of copying.
  virtual void write_shared_bulk(std::string_view bytes, const shared_bytes& /*owner*/) {
    write_bulk(bytes);
  }
  /// A server-defined string, such as a field name in a map.
  virtual void write_label(std::string_view text) { write_bulk(text); }
  /// Human-readable text.
  virtual void write_text(std::string_view lines) { write_verbatim("txt", lines); }
  /// Human-readable text in a three-letter `format`.
  virtual void write_verbatim(std::string_view /*format*/, std::string_view lines) {
    write_bulk(lines);
  }
  virtual void write_boolean(bool value) { write_integer(value ? 1 : 0); }
  virtual void write_big_number(std::string_view digits) { write_bulk(digits); }
  virtual void write_null() = 0;
  /// A null collection, which RESP2 encodes differently from `write_null`.
  virtual void write_null_array() { write_null(); }

  virtual void begin_array(std::size_t size) = 0;
  virtual void begin_set(std::size_t size) { begin_array(size); }
  /// Followed by `size` keys, each with its value.
  virtual void begin_map(std::size_t size) = 0;
  /// An out-of-band message.
  virtual void begin_push(std::size_t size) { begin_array(size); }
  /// Followed by `size` times `begin_pair()` and two values. RESP2 flattens the pairs; other
  /// protocols nest them.
  virtual void begin_pairs(std::size_t size) { begin_array(size); }
  virtual void begin_pair() { begin_array(2); }
  /// Followed by `size` times `begin_named_value()`, a name and a value. RESP3 makes these a map.
  virtual void begin_named_values(std::size_t size) { begin_array(size); }
  virtual void begin_named_value() { begin_array(2); }

  /// The current write position. `rewind` discards everything written after `position`.
  virtual std::size_t position() const = 0;
  virtual void rewind(std::size_t position) = 0;

  void write_count(std::size_t value) { write_integer(static_cast<std::int64_t>(value)); }
};

} // namespace troupe
