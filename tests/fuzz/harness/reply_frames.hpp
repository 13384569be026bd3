#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

// Strict parsers of server output. They fail the input unless it consists of complete frames.

namespace troupe::fuzz {

struct reply_frame {
  bool is_push = false;
  bool is_error = false;
  /// The id of the native request.
  std::uint32_t id = 0;
};

std::vector<reply_frame> read_resp_frames(std::string_view bytes);
std::vector<reply_frame> read_native_frames(std::string_view bytes);

} // namespace troupe::fuzz
