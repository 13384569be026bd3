#pragma once

#include "support/test_client.hpp"

namespace troupe {

/// MessagePack, encoded by hand so that tests do not share the server's library.
namespace msgpack_encoding {
std::string str(std::string_view text);
std::string bin(std::string_view bytes);
std::string array(const std::vector<std::string>& encoded_items);
/// `[0, id, command, arguments]`.
std::string request(std::uint32_t id, std::string_view command,
                    const std::vector<std::string>& encoded_arguments);
} // namespace msgpack_encoding

/// A native protocol client. Frames are formatted as text: a str unquoted, a bin in double quotes,
/// a float as `(double) 1.5`, an ext as `ext1 value`.
///
///   CHECK(client("GET k") == R"([1, 1, nil, "v"])");
class native_client : public test_connection {
public:
  using test_connection::test_connection;

  /// Sends a command with the next id, counting from 1, and returns that id.
  std::uint32_t send(const test_command& command);
  std::uint32_t send_transaction(const std::vector<test_command>& commands);
  /// The next frame.
  std::string read();
  /// Sends a command and reads its reply, which must be the next frame. Returns the result, or `-`
  /// and the error, followed by the result unless that is nil.
  std::string operator()(const test_command& command) { return read_result(send(command)); }
  std::string read_result(std::uint32_t id);

private:
  std::uint64_t read_number(std::size_t bytes);
  std::string read_items(std::uint64_t count, bool is_map);

  std::uint32_t last_id_ = 0;
};

} // namespace troupe
