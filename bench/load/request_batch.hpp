#pragma once

#include "bench/load/key_generator.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace troupe {

/// `{key}` has eight digits.
inline constexpr std::uint32_t max_keys = 100'000'000;

/// Copies of one cycle of requests, encoded once. Placeholders have a fixed width, so making the
/// next batch only overwrites digits. bench/README.md lists the placeholders.
class request_batch {
public:
  /// `cycle` holds encoded requests with placeholders. Throws on an unknown placeholder.
  request_batch(std::string_view cycle, std::size_t value_bytes, std::size_t max_cycles);

  /// Requires `cycles <= max_cycles`. Valid until the next call.
  std::string_view generate(key_generator& keys, std::size_t cycles);

  [[nodiscard]] std::size_t cycle_bytes() const { return cycle_bytes_; }

private:
  enum class placeholder : std::uint8_t { key, any, digit, serial, due };

  struct slot {
    std::size_t offset;
    placeholder kind;
  };

  void append_placeholder(std::string_view name, std::size_t value_bytes);
  void append_slot(placeholder kind, std::size_t digits);

  std::string bytes_;
  std::size_t cycle_bytes_ = 0;
  std::vector<slot> slots_; // Offsets are relative to the start of a cycle.
};

/// Encodes a space-separated `command` as RESP, preserving its placeholders.
std::string encode_resp_request(const std::string& command, std::size_t value_bytes);
/// Like `encode_resp_request`, for MessagePack-RPC.
std::string encode_native_request(const std::string& command, std::size_t value_bytes);

} // namespace troupe
