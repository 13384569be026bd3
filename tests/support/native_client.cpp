#include "support/native_client.hpp"

#include <fmt/core.h>

#include <bit>
#include <stdexcept>

namespace troupe {

namespace {

std::string encode_header(char type, std::uint64_t number, int bytes) {
  std::string encoded{type};
  while (bytes-- > 0)
    encoded += static_cast<char>(number >> (8 * bytes));
  return encoded;
}

std::vector<std::string> encode_bin_args(const test_command& command, std::size_t first) {
  std::vector<std::string> encoded;
  for (std::size_t i = first; i < command.args.size(); ++i)
    encoded.push_back(msgpack_encoding::bin(command.args[i]));
  return encoded;
}

} // namespace

std::string msgpack_encoding::str(std::string_view text) {
  const auto size = text.size();
  return (size < 32 ? encode_header(static_cast<char>(0xa0 | size), 0, 0)
                    : encode_header('\xdb', size, 4))
      .append(text);
}

std::string msgpack_encoding::bin(std::string_view bytes) {
  const auto size = bytes.size();
  return (size < 256 ? encode_header('\xc4', size, 1) : encode_header('\xc6', size, 4))
      .append(bytes);
}

std::string msgpack_encoding::array(const std::vector<std::string>& encoded_items) {
  const auto size = encoded_items.size();
  std::string encoded = size < 16 ? encode_header(static_cast<char>(0x90 | size), 0, 0)
                                  : encode_header('\xdd', size, 4);
  for (const std::string& item : encoded_items)
    encoded += item;
  return encoded;
}

std::string msgpack_encoding::request(std::uint32_t id, std::string_view command,
                                      const std::vector<std::string>& encoded_arguments) {
  return array({encode_header(0, 0, 0), encode_header('\xce', id, 4), str(command),
                array(encoded_arguments)});
}

std::uint32_t native_client::send(const test_command& command) {
  send_raw(msgpack_encoding::request(++last_id_, command.args[0], encode_bin_args(command, 1)));
  return last_id_;
}

std::uint32_t native_client::send_transaction(const std::vector<test_command>& commands) {
  std::vector<std::string> encoded;
  encoded.reserve(commands.size());
  for (const test_command& command : commands)
    encoded.push_back(msgpack_encoding::array(encode_bin_args(command, 0)));
  send_raw(msgpack_encoding::request(++last_id_, "EXEC", encoded));
  return last_id_;
}

std::string native_client::read_result(std::uint32_t id) {
  const std::string frame = read();
  const std::string start = fmt::format("[1, {}, ", id);
  if (!frame.starts_with(start))
    throw std::runtime_error(fmt::format("{} is not the reply to request {}", frame, id));
  const std::string rest = frame.substr(start.size(), frame.size() - start.size() - 1);
  if (rest.starts_with("nil, "))
    return rest.substr(5);
  return "-" + (rest.ends_with(", nil") ? rest.substr(0, rest.size() - 5) : rest);
}

std::uint64_t native_client::read_number(std::size_t bytes) {
  std::uint64_t number = 0;
  for (const char byte : read_raw(bytes))
    number = number << 8 | static_cast<std::uint8_t>(byte);
  return number;
}

std::string native_client::read_items(std::uint64_t count, bool is_map) {
  std::string line = is_map ? "{" : "[";
  for (std::uint64_t i = 0; i < count; ++i) {
    line += (i > 0 ? ", " : "") + read();
    if (is_map)
      line += ": " + read();
  }
  return line + (is_map ? "}" : "]");
}

std::string native_client::read() {
  const auto type = static_cast<unsigned>(read_number(1));
  const auto is_in_range = [&](unsigned first, unsigned last) {
    return type >= first && type <= last;
  };
  const auto read_sized_number = [&](unsigned first) { return read_number(1U << (type - first)); };
  if (type < 0x80 || type >= 0xe0)
    return std::to_string(static_cast<std::int8_t>(type));
  if (type < 0xa0)
    return read_items(type & 0x0f, type < 0x90);
  if (type < 0xc0)
    return read_raw(type & 0x1f);
  if (is_in_range(0xc0, 0xc3))
    return type == 0xc0 ? "nil" : type == 0xc3 ? "true" : "false";
  if (is_in_range(0xc4, 0xc6))
    return quote_bytes(read_raw(read_sized_number(0xc4)));
  if (type == 0xcb)
    return fmt::format("(double) {}", std::bit_cast<double>(read_number(8)));
  if (is_in_range(0xcc, 0xcf))
    return std::to_string(read_sized_number(0xcc));
  if (is_in_range(0xd0, 0xd3)) {
    const unsigned unused_bits = 64 - (8U << (type - 0xd0));
    return std::to_string(static_cast<std::int64_t>(read_sized_number(0xd0) << unused_bits) >>
                          unused_bits);
  }
  if (is_in_range(0xd9, 0xdb))
    return read_raw(read_sized_number(0xd9));
  if (type >= 0xdc)
    return read_items(read_number(2U << (type & 1)), type >= 0xde);
  if (is_in_range(0xc7, 0xc9))
    read_sized_number(0xc7);
  const std::string name = fmt::format("ext{} ", read_number(1));
  return name + read();
}

} // namespace troupe
