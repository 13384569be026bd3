#pragma once

#include "store/command/reply_value.hpp"

namespace troupe {

/// An incremental parser for this server's RESP replies.
class reply_reader {
public:
  /// Appends the replies and pushes that `bytes` completes.
  void read(std::string_view bytes, std::vector<reply_value>& complete);
  /// Estimates the memory of the replies since `reset_size`, including an incomplete one.
  std::size_t get_size_bytes() const { return unparsed_.size() + parsed_bytes_; }
  void reset_size() { parsed_bytes_ = 0; }

private:
  /// Returns the size in bytes of the first value or aggregate header, or 0 if it is incomplete.
  std::size_t read_part(std::string_view input);

  std::string unparsed_;
  std::size_t parsed_bytes_ = 0;
  reply_builder builder_;
  /// The number of parts that the current reply still needs.
  std::int64_t remaining_parts_ = 1;
};

} // namespace troupe
