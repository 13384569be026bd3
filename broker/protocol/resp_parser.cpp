#include "broker/protocol/resp_parser.hpp"

#include "store/base/numbers.hpp"
#include "store/command/inline_arguments.hpp"
#include "store/types/string_key.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace troupe {

namespace {

constexpr std::int64_t incomplete = std::numeric_limits<std::int64_t>::min();
constexpr std::int64_t invalid = std::numeric_limits<std::int64_t>::max();
constexpr std::size_t max_length_line_bytes = 32;

error protocol_error(std::string_view message) {
  return make_error("Protocol error: {}", message);
}

std::int64_t read_any_length(const char*& at, const char* end) {
  const std::string_view rest{at + 1, std::min(end, at + max_length_line_bytes)};
  const std::size_t size = rest.find("\r\n");
  if (size == std::string_view::npos)
    return rest.size() + 1 < max_length_line_bytes ? incomplete : invalid;
  at += size + 3;
  const std::int64_t length = to_integer(rest.substr(0, size)).value_or(invalid);
  return length == incomplete ? invalid : length;
}

/// Reads a line such as `$12\r\n`, and moves `at` past it.
[[gnu::always_inline]] inline std::int64_t read_length(const char*& at, const char* end) {
  constexpr std::uint16_t crlf = '\r' | '\n' << 8;
  if (end - at >= 5) [[likely]] {
    const unsigned first = at[1] - '0';
    const unsigned second = at[2] - '0';
    if (first <= 9 && load<std::uint16_t>(at + 2) == crlf) {
      at += 4;
      return first;
    }
    if (first - 1 <= 8 && second <= 9 && load<std::uint16_t>(at + 3) == crlf) {
      at += 5;
      return first * 10 + second;
    }
  }
  const char* moved = at;
  const std::int64_t length = read_any_length(moved, end);
  at = moved;
  return length;
}

/// A browser can be made to send a request to any port, with commands in its body.
bool looks_like_http(std::span<const std::string_view> args) {
  if (equals_ignore_case(args[0], "POST") || equals_ignore_case(args[0], "HOST:"))
    return true;
  return args.size() == 3 && args[2].starts_with("HTTP/") &&
         (args[1].starts_with('/') || args[1] == "*" || args[1].starts_with("http"));
}

} // namespace

template <bool Collect>
[[gnu::always_inline]] inline std::expected<std::size_t, error>
resp_parser::read_arguments(std::span<char> input, std::vector<std::string_view>& args) {
  const char* const end = input.data() + input.size();
  const char* at = input.data() + checked_;
  std::int64_t left = remaining_arg_count_;
  if (checked_ == 0) {
    left = read_length(at, end);
    if (left == incomplete)
      return 0;
    if (left > std::numeric_limits<std::int32_t>::max())
      return protocol_error("invalid multibulk length");
    if (!authenticated && left > max_words_before_auth)
      return protocol_error("unauthenticated multibulk length");
    if (std::cmp_greater(left, max_argument_count)) [[unlikely]]
      return protocol_error(fmt::format("{} arguments exceed the limit of {}, which follows from "
                                        "client-query-buffer-limit and maxmemory-clients",
                                        left, max_argument_count));
  }
  const std::uint64_t max_bytes = authenticated ? max_string_bytes : max_word_bytes_before_auth;
  for (; left > 0; --left) {
    const char* const start = at;
    if (at != end && *at != '$') [[unlikely]]
      return protocol_error(fmt::format("expected '$', got '{}'", *at));
    const std::int64_t length = at == end ? incomplete : read_length(at, end);
    if (static_cast<std::uint64_t>(length) > max_bytes && length != incomplete) [[unlikely]]
      return protocol_error(static_cast<std::uint64_t>(length) > max_string_bytes
                                ? "invalid bulk length"
                                : "unauthenticated bulk length");
    if (length == incomplete || end - at < length + 2) [[unlikely]] {
      checked_ = start - input.data();
      remaining_arg_count_ = left;
      const std::size_t size = std::max<std::int64_t>(length, 0);
      awaited_ = {size, at - input.data() + size + 2};
      return 0;
    }
    if (at[length] != '\r' || at[length + 1] != '\n') [[unlikely]]
      return protocol_error("a bulk string is longer than its declared length");
    if constexpr (Collect)
      args.emplace_back(at, length);
    at += length + 2;
  }
  return static_cast<std::size_t>(at - input.data());
}

std::expected<std::size_t, error> resp_parser::parse(std::span<char> input,
                                                     std::vector<std::string_view>& args) {
  if (input[0] != '*') [[unlikely]]
    return parse_inline(input, args);
  if (checked_ != 0) [[unlikely]] {
    if (TRY(read_arguments<false>(input, args)) == 0)
      return 0;
    checked_ = 0;
    awaited_ = {};
    const char* header = input.data();
    args.reserve(args.size() + read_length(header, header + input.size()));
  }
  const std::size_t initial_arg_count = args.size();
  const std::size_t size = TRY(read_arguments<true>(input, args));
  if (size == 0) [[unlikely]]
    args.resize(initial_arg_count);
  return size;
}

std::expected<std::size_t, error> resp_parser::parse_inline(std::span<char> input,
                                                            std::vector<std::string_view>& args) {
  const std::string_view text{input.data(), std::min(input.size(), max_line_bytes)};
  const std::size_t size = text.find('\n', checked_);
  if (size == std::string_view::npos) {
    if (text.size() == max_line_bytes)
      return protocol_error("too big inline request");
    checked_ = text.size();
    return 0;
  }
  checked_ = 0;
  const std::size_t initial_arg_count = args.size();
  if (!split_inline_arguments(input.first(size), args))
    return protocol_error("unbalanced quotes in request");
  if (args.size() > initial_arg_count &&
      looks_like_http(std::span{args}.subspan(initial_arg_count)))
    return protocol_error("this port speaks RESP, not HTTP");
  return size + 1;
}

} // namespace troupe
