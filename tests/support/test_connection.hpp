#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace troupe {

/// A byte-level client socket. Operations throw after `test_timeout`, so that a bug fails its test
/// instead of hanging it.
class test_connection {
public:
  /// Connects to 127.0.0.1.
  explicit test_connection(std::uint16_t port);
  explicit test_connection(const std::filesystem::path& unix_socket);
  test_connection(test_connection&& other) noexcept;
  test_connection& operator=(test_connection&& other) noexcept;
  ~test_connection();

  void send_raw(std::string_view bytes) const;

  /// Sends without blocking, and returns the number of bytes sent.
  std::size_t send_some(std::string_view bytes) const;

  /// Exactly `size` bytes.
  std::string read_raw(std::size_t size);

  /// The next line, without its CR LF.
  std::string read_line();

  /// Everything that the server sends until it closes the connection.
  std::string read_until_closed();

  /// Blocks until EOF or data. Returns true if the server closed the connection, false if it sent
  /// data.
  bool was_closed();

  /// Whether unread bytes have arrived. Does not wait.
  bool has_input() const;

  /// Half-closes the connection; replies can still be read.
  void close_output() const;

  void close();

private:
  /// Waits for more bytes. False when the server has closed the connection.
  bool receive();
  void receive_or_throw();
  std::string_view get_unread_input() const { return std::string_view{input_}.substr(consumed_); }

  int socket_ = -1;
  std::string input_;
  std::size_t consumed_ = 0;
};

/// A loopback port that nothing listens on at this moment.
std::uint16_t find_free_port();

} // namespace troupe
