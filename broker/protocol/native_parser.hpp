#pragma once

#include "broker/protocol/input_buffer.hpp"
#include "broker/protocol/plain_request.hpp"
#include "store/base/error.hpp"

#include <memory>
#include <span>
#include <vector>

namespace troupe {

/// What a native request holds besides its arguments.
struct native_request {
  bool is_one_command() const { return !ill_typed && command_starts.empty(); }

  std::uint32_t id = 0;
  /// An argument has a type that no command takes. The request gets an error, and parsing
  /// continues.
  bool ill_typed = false;
  /// The index in the arguments at which each command of an EXEC begins.
  std::vector<std::uint32_t> command_starts;
};

/// Splits input into MessagePack-RPC requests, without copying. However a request is fragmented,
/// each of its bytes is read at most twice.
class native_parser {
public:
  static constexpr std::size_t max_depth = 8;
  /// Of all the arrays and maps of one request.
  static constexpr std::uint64_t max_elements = std::uint64_t{1} << 24;
  static constexpr std::uint64_t max_elements_before_auth = 16;

  /// Whether a connection that starts with this byte is native: whether it starts an array.
  static bool begins_request(char first) {
    const auto byte = static_cast<std::uint8_t>(first);
    return (byte & 0xf0) == 0x90 || byte == 0xdc || byte == 0xdd;
  }

  native_parser();
  ~native_parser();

  /// As `resp_parser::parse`. Numbers become text, which is valid until `clear_numbers`.
  std::expected<std::size_t, error> parse(std::span<char> input,
                                          std::vector<std::string_view>& args, bool authenticated) {
    const std::size_t initial_arg_count = args.size();
    if (checked_ == 0 && authenticated && request_.is_one_command()) [[likely]] {
      if (const std::size_t size = plain_request{input}.read(request_.id, args, numbers_))
        return size;
      args.resize(initial_arg_count);
    }
    return parse_any(input, args, authenticated);
  }
  /// The request that `parse` last returned.
  const native_request& request() const { return request_; }
  void clear_numbers() { numbers_.clear(); }
  std::size_t get_number_bytes() const { return numbers_.get_size_bytes(); }

  awaited_value awaited() const { return awaited_; }

  /// Lowers `max_elements`.
  std::size_t max_argument_count = SIZE_MAX;

private:
  struct reader;

  std::expected<std::size_t, error>
  parse_any(std::span<char> input, std::vector<std::string_view>& args, bool authenticated);

  native_request request_;
  number_store numbers_;
  std::unique_ptr<reader> reader_;
  /// How far an incomplete request has been checked.
  std::size_t checked_ = 0;
  awaited_value awaited_;
};

} // namespace troupe
