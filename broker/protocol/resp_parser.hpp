#pragma once

#include "broker/protocol/input_buffer.hpp"
#include "store/base/error.hpp"

#include <span>
#include <vector>

namespace troupe {

/// Splits input into requests, in RESP or inline, without copying. However a request is fragmented,
/// each of its bytes is read at most twice.
class resp_parser {
public:
  static constexpr std::size_t max_line_bytes = std::size_t{64} * 1024;
  static constexpr std::int64_t max_words_before_auth = 10;
  static constexpr std::int64_t max_word_bytes_before_auth = 16'384;

  /// Appends the arguments of the first request in `input` and returns its size in bytes, or 0 if
  /// it is incomplete, in which case the next call must pass the same bytes and more. A blank
  /// request has no arguments. After an error, parsing cannot continue.
  std::expected<std::size_t, error> parse(std::span<char> input,
                                          std::vector<std::string_view>& args);

  awaited_value awaited() const { return awaited_; }

  bool authenticated = true;
  std::size_t max_argument_count = SIZE_MAX;

private:
  template <bool Collect>
  std::expected<std::size_t, error> read_arguments(std::span<char> input,
                                                   std::vector<std::string_view>& args);
  std::expected<std::size_t, error> parse_inline(std::span<char> input,
                                                 std::vector<std::string_view>& args);

  // How far an incomplete request has been checked, and how many arguments remain after that.
  std::size_t checked_ = 0;
  std::int64_t remaining_arg_count_ = 0;
  awaited_value awaited_;
};

} // namespace troupe
