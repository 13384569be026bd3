#pragma once

#include "store/base/bytes.hpp"
#include "store/base/random.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

namespace troupe::fuzz {

/// Reads a fuzz input as a sequence of decisions. Past its end, every number is zero.
class input_reader {
public:
  explicit input_reader(std::string_view input) : remaining_(input) {}

  std::string_view read_bytes(std::size_t size) {
    const std::string_view taken = remaining_.substr(0, size);
    remaining_.remove_prefix(taken.size());
    return taken;
  }
  std::string_view read_remaining() { return read_bytes(remaining_.size()); }

  template <class Number>
  Number read_number() {
    Number value{};
    put(reinterpret_cast<char*>(&value), read_bytes(sizeof(value)));
    return value;
  }
  std::size_t read_below(std::size_t bound) {
    return (bound > 256 ? read_number<std::uint16_t>() : read_number<std::uint8_t>()) % bound;
  }
  bool is_one_in(std::size_t odds) { return read_below(odds) == odds - 1; }

  template <class Items>
  const auto& pick_from(const Items& items) {
    return items[read_below(std::size(items))];
  }

private:
  std::string_view remaining_;
};

/// Separates the parts of an input, so that a mutation of one part does not shift the others.
inline const std::string part_separator = "\xfe\xfd";

inline std::vector<std::string_view> split(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; end != std::string_view::npos;) {
    end = text.find(separator);
    parts.push_back(text.substr(0, end));
    text.remove_prefix(std::min(text.size(), parts.back().size() + separator.size()));
  }
  return parts;
}

template <class Value>
std::string to_bytes(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

inline std::string make_random_bytes(random_source& random, std::size_t size) {
  std::string bytes(size, '\0');
  std::ranges::generate(bytes, [&] { return static_cast<char>(random.next_below(256)); });
  return bytes;
}

/// Throws, and so fails the input, unless `condition` is true.
inline void verify(bool condition, std::string_view invariant, std::string_view details = {}) {
  if (!condition)
    throw std::logic_error{fmt::format("expected that {}: {}", invariant, details.substr(0, 1000))};
}

} // namespace troupe::fuzz
