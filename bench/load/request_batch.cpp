#include "bench/load/request_batch.hpp"

#include <fmt/core.h>
#include <msgpack/pack.hpp>

#include <array>
#include <cstring>
#include <iterator>
#include <sstream>
#include <stdexcept>

namespace troupe {
namespace {

constexpr std::size_t key_digits = 8;
constexpr std::size_t serial_digits = 12;
constexpr std::size_t group_digits = 4;
constexpr std::size_t group_count = 10'000;

constexpr auto digit_groups = [] {
  std::array<std::array<char, group_digits>, group_count> groups{};
  for (std::size_t group = 0; group < group_count; ++group)
    for (std::size_t rest = group, index = group_digits; index > 0; rest /= 10)
      groups[group][--index] = static_cast<char>('0' + rest % 10);
  return groups;
}();

template <std::size_t Digits>
void write_digits(char* out, std::uint64_t number) {
  for (auto end = Digits; end > 0; end -= group_digits, number /= group_count)
    std::memcpy(out + end - group_digits, digit_groups[number % group_count].data(), group_digits);
}

} // namespace

request_batch::request_batch(std::string_view cycle, std::size_t value_bytes,
                             std::size_t max_cycles) {
  for (auto open = cycle.find('{'); open != std::string_view::npos; open = cycle.find('{')) {
    const auto close = cycle.find('}', open);
    if (close == std::string_view::npos)
      throw std::invalid_argument(
          fmt::format("placeholder '{}' has no closing brace", cycle.substr(open)));
    bytes_ += cycle.substr(0, open);
    append_placeholder(cycle.substr(open + 1, close - open - 1), value_bytes);
    cycle.remove_prefix(close + 1);
  }
  bytes_ += cycle;
  cycle_bytes_ = bytes_.size();
  for (std::size_t copy = 1; copy < max_cycles; ++copy)
    bytes_.append(bytes_, 0, cycle_bytes_);
}

void request_batch::append_placeholder(std::string_view name, std::size_t value_bytes) {
  if (name == "value")
    bytes_.append(value_bytes, 'x');
  else if (name == "key")
    append_slot(placeholder::key, key_digits);
  else if (name == "any")
    append_slot(placeholder::any, key_digits);
  else if (name == "digit")
    append_slot(placeholder::digit, 1);
  else if (name == "serial")
    append_slot(placeholder::serial, serial_digits);
  else if (name == "due")
    append_slot(placeholder::due, serial_digits);
  else
    throw std::invalid_argument(fmt::format("unknown placeholder {{{}}}", name));
}

void request_batch::append_slot(placeholder kind, std::size_t digits) {
  slots_.push_back({bytes_.size(), kind});
  bytes_.append(digits, '0');
}

std::string_view request_batch::generate(key_generator& keys, std::size_t cycles) {
  for (std::size_t cycle = 0; cycle < cycles; ++cycle) {
    const auto numbers = keys.generate_cycle();
    for (const auto& [offset, kind] : slots_) {
      char* const out = &bytes_[(cycle * cycle_bytes_) + offset];
      switch (kind) {
      case placeholder::key:
        write_digits<key_digits>(out, numbers.key);
        break;
      case placeholder::any:
        write_digits<key_digits>(out, keys.generate_key());
        break;
      case placeholder::digit:
        *out = static_cast<char>('0' + keys.generate_below(10));
        break;
      case placeholder::serial:
        write_digits<serial_digits>(out, numbers.serial);
        break;
      case placeholder::due:
        write_digits<serial_digits>(out, numbers.serial + keys.generate_key());
        break;
      }
    }
  }
  return {bytes_.data(), cycles * cycle_bytes_};
}

std::string encode_resp_request(const std::string& command, std::size_t value_bytes) {
  std::istringstream text(command);
  std::string encoded;
  std::size_t count = 0;
  for (std::string argument; text >> argument; ++count)
    encoded += fmt::format("${}\r\n{}\r\n", request_batch(argument, value_bytes, 1).cycle_bytes(),
                           argument);
  if (count == 0)
    throw std::invalid_argument("a step has an empty command");
  return fmt::format("*{}\r\n{}", count, encoded);
}

std::string encode_native_request(const std::string& command, std::size_t value_bytes) {
  std::istringstream text(command);
  const std::vector<std::string> arguments{std::istream_iterator<std::string>{text}, {}};
  constexpr std::uint32_t typical_id = 1'000'000;
  std::ostringstream frame;
  msgpack::packer out{frame};
  out.pack_array(4).pack_uint8(0).pack_uint32(typical_id).pack_str(arguments.at(0).size());
  frame << arguments[0];
  out.pack_array(arguments.size() - 1);
  for (std::size_t i = 1; i < arguments.size(); ++i) {
    out.pack_bin(request_batch(arguments[i], value_bytes, 1).cycle_bytes());
    frame << arguments[i];
  }
  return frame.str();
}

} // namespace troupe
