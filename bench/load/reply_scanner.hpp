#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace troupe {

enum class wire_protocol : std::uint8_t { resp, nats, native };

/// True for NATS lines that are not replies. The PING timeout exceeds any run, so no PONG is sent.
inline bool is_nats_control_line(std::string_view line) {
  return line.starts_with("INFO ") || line == "PING";
}

/// Counts the replies in a stream and checks their first lines, skipping payloads.
///
/// Replies must match the entries of `expected` cyclically: either a whole first line ("$64",
/// "+OK") or only a type (":"). An error, a null or an empty array throws at any nesting depth. "?"
/// matches any reply without an error. For NATS the replies are "MSG" and "PONG".
class reply_scanner {
public:
  reply_scanner(wire_protocol protocol, std::vector<std::string> expected);

  /// Replaces the expected replies. Only valid between replies.
  void set_expected_replies(std::vector<std::string> expected);

  /// Returns the number of replies that end within `bytes`, which may be split at any offset.
  std::size_t scan(std::string_view bytes);

private:
  /// Returns false if `line` is not part of a reply.
  bool parse_line(std::string_view line);
  void parse_resp_line(std::string_view line);
  bool parse_nats_line(std::string_view line);
  void check_first_line(std::string_view line);

  wire_protocol protocol_;
  std::vector<std::string> expected_;
  std::size_t position_ = 0;              // Index into `expected_`.
  std::size_t pending_element_count_ = 0; // Unread nested elements of the current reply.
  std::size_t bytes_to_skip_ = 0;         // Remainder of the current payload and its CRLF.
  bool allows_misses_ = false;            // Applies to the current reply.
  std::string partial_line_;
};

} // namespace troupe
