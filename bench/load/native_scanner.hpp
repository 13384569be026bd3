#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace troupe {

/// The `reply_scanner` of the native protocol. Expected replies use RESP notation: "+OK", "$64",
/// ":" or "*2". For a status, an integer or a score, only the type is checked.
class native_scanner {
public:
  explicit native_scanner(const std::vector<std::string>& expected);

  std::size_t scan(std::string_view bytes);

private:
  struct reply_header {
    char type = 0;
    /// The length of a bin or an array; negative matches any length.
    long size = -1;
  };
  struct visitor;

  std::vector<reply_header> expected_;
  std::size_t position_ = 0;
  std::string partial_reply_;
};

} // namespace troupe
