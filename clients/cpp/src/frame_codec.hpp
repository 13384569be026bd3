#pragma once

// Encodes and decodes the frames of the native protocol.

#include "troupe/command.hpp"
#include "troupe/value.hpp"

#include <memory>
#include <optional>
#include <span>

namespace troupe::sdk::detail {

enum frame_type : std::uint8_t { request_frame = 0, reply_frame = 1 };

void append_request(std::string& output, std::uint32_t id, const command& request,
                    std::span<const command> transaction_commands = {});

/// Converts `[code, message]` to an error value.
value decode_error(const value& pair);

/// Splits a byte stream into frames. A declared length causes only a bounded allocation.
class frame_reader {
public:
  frame_reader();
  ~frame_reader();

  void feed(std::string_view bytes);
  /// Returns nothing if no complete frame is buffered. Throws if the stream is not MessagePack.
  std::optional<value> read_frame();

private:
  class parser;
  std::unique_ptr<parser> parser_;
  std::size_t fed_bytes_ = 0;
};

} // namespace troupe::sdk::detail
