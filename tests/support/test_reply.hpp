#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace troupe {

class test_connection;

/// One RESP2 or RESP3 reply as a client reads it.
struct test_reply {
  char type = '_';               // The frame's first byte.
  bool is_nil = false;           // `_`, `$-1` or `*-1`; `type` says which.
  std::string text;              // Empty for an aggregate.
  std::vector<test_reply> items; // A map's keys and values alternate.

  bool operator==(const test_reply&) const = default;

  bool is_error() const { return type == '-'; }
  std::int64_t integer() const { return std::stoll(text); }

  /// The value under `key` in a map, or in the flat array that RESP2 has for one. Throws if absent.
  const test_reply& at(std::string_view key) const;

  /// The texts of the items.
  std::vector<std::string> get_texts() const;

  /// Formats the reply as one line that distinguishes the types:
  ///
  ///   status  OK             bulk   "a\r\n\x00"   integer  7          double  (double) 1.5
  ///   error   -ERR no        nil    nil           boolean  true       verbatim  ="txt:a"
  ///   array   ["a", 1]       map    {"a": 1}      set      ~["a"]     push    >["message"]
  std::string str() const;
};

/// Reads one whole reply. Throws on anything that is not well-formed RESP.
test_reply read_reply(test_connection& source);

/// `bytes` in double quotes, with all but printable ASCII escaped.
std::string quote_bytes(std::string_view bytes);

} // namespace troupe
