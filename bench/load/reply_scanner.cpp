#include "bench/load/reply_scanner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <stdexcept>

namespace troupe {
namespace {

constexpr std::size_t line_end_bytes = 2;

/// Returns false for a negative length, which denotes null.
bool parse_length(std::string_view digits, std::size_t& length) {
  return std::from_chars(digits.begin(), digits.end(), length).ec == std::errc{};
}

[[noreturn]] void throw_invalid_reply(std::string_view line) {
  throw std::runtime_error(fmt::format("a reply contains an error or a miss: '{}'", line));
}

} // namespace

reply_scanner::reply_scanner(wire_protocol protocol, std::vector<std::string> expected)
    : protocol_(protocol), expected_(std::move(expected)) {}

void reply_scanner::set_expected_replies(std::vector<std::string> expected) {
  expected_ = std::move(expected);
  position_ = 0;
}

std::size_t reply_scanner::scan(std::string_view bytes) {
  std::size_t reply_count = 0;
  while (!bytes.empty()) {
    if (bytes_to_skip_ == 0) {
      const auto length = static_cast<std::size_t>(std::ranges::find(bytes, '\n') - bytes.begin());
      if (length == bytes.size()) {
        partial_line_ += bytes;
        break;
      }
      const auto line = bytes.substr(0, length);
      bytes.remove_prefix(length + 1);
      if (!parse_line(partial_line_.empty() ? line : partial_line_.append(line)))
        continue;
    }
    const auto skipped = std::min(bytes_to_skip_, bytes.size());
    bytes.remove_prefix(skipped);
    bytes_to_skip_ -= skipped;
    if (bytes_to_skip_ == 0 && pending_element_count_ == 0)
      ++reply_count;
  }
  return reply_count;
}

bool reply_scanner::parse_line(std::string_view line) {
  if (line.size() < 2 || line.back() != '\r')
    throw_invalid_reply(line);
  line.remove_suffix(1);
  bool in_reply = true;
  if (protocol_ == wire_protocol::resp)
    parse_resp_line(line);
  else
    in_reply = parse_nats_line(line);
  partial_line_.clear();
  return in_reply;
}

void reply_scanner::parse_resp_line(std::string_view line) {
  if (pending_element_count_ == 0)
    check_first_line(line);
  else
    --pending_element_count_;

  const char type = line.front();
  if (type == '+' || type == ':')
    return;
  std::size_t length = 0;
  if (type == '$' && parse_length(line.substr(1), length))
    bytes_to_skip_ = length + line_end_bytes;
  else if (type == '*' && parse_length(line.substr(1), length) && length > 0)
    pending_element_count_ += length;
  else if (!allows_misses_ || type == '-')
    throw_invalid_reply(line);
}

bool reply_scanner::parse_nats_line(std::string_view line) {
  if (is_nats_control_line(line))
    return false;
  if (!line.starts_with("MSG ")) {
    check_first_line(line);
    return true;
  }
  check_first_line("MSG");
  std::size_t length = 0;
  if (!parse_length(line.substr(line.rfind(' ') + 1), length))
    throw_invalid_reply(line);
  bytes_to_skip_ = length + line_end_bytes;
  return true;
}

void reply_scanner::check_first_line(std::string_view line) {
  const std::string_view expected = expected_[position_];
  allows_misses_ = expected == "?";
  if (!allows_misses_ &&
      (expected.size() == 1 ? line.front() != expected.front() : line != expected))
    throw std::runtime_error(fmt::format("expected '{}' but the reply was '{}'", expected, line));
  if (++position_ == expected_.size())
    position_ = 0;
}

} // namespace troupe
